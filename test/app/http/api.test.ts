import { expect, test } from 'vitest';
import { tell } from '../../../src/core/alerts/tell.ts';
import { loopLedger } from '../../../src/features/agent-loops/ledger.ts';
import { agentBox, call, loopFile } from '../../support/agent.ts';
import { fileEdit, filing, script } from '../../support/filing.ts';
import { sandbox, until } from '../../support/sandbox.ts';
import { send, serve } from '../../support/serving.ts';

const WAIT_FOR_GO = 'until [ -e go ] || [ ! -e loopkeeper.yaml ]; do sleep 0.05; done';

const ended = (get, run) =>
  until(async () => {
    const page = await get(`/runs/${run}`);
    return page.status !== 'running' && page;
  });

test('a triggered run goes through the gate, and outlives the server', async () => {
  const jobs = {
    slow: { command: `echo "key hunter2hunter2"; ${WAIT_FOR_GO}; env`, lock: 'db' },
    next: { command: 'true', lock: 'db' },
    capped: { command: 'exit 7', maxDailyRuns: 0 },
  };
  const box = sandbox({ 'loopkeeper.yaml': JSON.stringify({ jobs }), '.env': 'API_KEY=hunter2hunter2' });
  const { api, get, server, token } = await serve(box);
  expect(await api('POST /jobs/capped/trigger')).toMatchObject({
    status: 409,
    json: { launch: false, skip: 'daily-runs', error: expect.stringMatching(/^capped skipped: .*maxDailyRuns is 0/) },
  });
  const forced = await api('POST /jobs/capped/trigger', { force: true });
  expect([forced.status, (await ended(get, forced.json.run)).error]).toEqual([202, 'exit 7']);

  const both = await Promise.all([api('POST /jobs/slow/trigger'), api('POST /jobs/slow/trigger')]);
  expect(both.map(({ status, json }) => [status, json.skip]).sort()).toEqual([
    [202, undefined],
    [409, 'running'],
  ]);
  const [{ run }] = (await get('/runs?status=running')).runs;
  await until(async () => (await get(`/runs/${run}/log`)).output);
  expect(await get(`/runs/${run}/log`)).toMatchObject({
    running: true,
    output: expect.stringMatching(/^key (?!hunter)/),
  });
  expect(await api('POST /jobs/next/trigger')).toMatchObject({
    status: 202,
    json: { launch: false, kept: true, reason: expect.stringContaining('the lock db') },
  });

  server.child.kill('SIGINT');
  expect((await server).code).toBe(0);
  box.write('go', '');
  await until(() => box.finished('next').length > 0);
  expect(box.finished('slow')).toMatchObject([{ run, status: 'ok' }]);
  expect(box.read(`state/logs/slow/${run}.log`)).toMatch(/LOOPKEEPER_JOB=slow/);
  expect(box.read(`state/logs/slow/${run}.log`)).not.toContain(token);
});

test('an approved command holds up no other request, and each decision answers as its command does', async () => {
  const { box, file } = await filing({}, { 'notes.txt': 'old\n' });
  const slow = await file(script(`touch started; ${WAIT_FOR_GO}; echo done`));
  const [unwanted, note] = [await file(script('false')), await file(fileEdit('notes.txt', 'old', 'new'))];
  const { api, get } = await serve(box);
  const first = await get('/actions?limit=2');
  expect([...first.actions, ...(await get(`/actions?cursor=${first.next}`)).actions].map(({ id }) => id)).toEqual([
    note.id,
    unwanted.id,
    slow.id,
  ]);

  const approval = api(`POST /actions/${slow.id}/approve`);
  await until(() => box.exists('started'));
  const denied = await api(`POST /actions/${unwanted.id}/deny`, { reason: 'Not now' });
  expect(denied.json).toMatchObject({ state: 'denied', why: 'denied by the operator: Not now' });
  box.write('go', '');
  expect((await approval).json).toMatchObject({
    state: 'applied',
    result: { output: expect.stringContaining('done') },
  });

  const refused = await api(`POST /actions/${unwanted.id}/approve`);
  expect([refused.status, refused.json]).toEqual([
    409,
    (await box.run(`loopkeeper approve ${unwanted.id} --json`)).json,
  ]);
  expect((await api('POST /actions/nope/approve')).status).toBe(404);
  await api(`POST /actions/${note.id}/approve`);
  expect(box.read('notes.txt')).toBe('new\n');
  expect([(await api(`POST /actions/${note.id}/undo`)).json.state, box.read('notes.txt')]).toEqual(['undone', 'old\n']);
  expect([(await get('/actions?state=pending')).actions, (await get(`/actions/${note.id}`)).action.state]).toEqual([
    [],
    'undone',
  ]);

  box.write('loopkeeper.yaml', 'notify: { command: "false" }');
  await tell(await box.store(), { kind: 'notice', subject: 's', name: 'digest', message: 'Look.' });
  const [{ id }] = (await get('/alerts')).alerts;
  expect((await api(`POST /alerts/${id}/snooze`, { for: 'soon' })).status).toBe(400);
  expect((await api('POST /alerts/nope/snooze')).status).toBe(404);
  expect((await api(`POST /alerts/${id}/snooze`, { for: '2d' })).json.snoozed).toEqual([id]);
  expect((await api(`POST /alerts/${id}/unsilence`)).json).toEqual({ unsilenced: [id] });
  expect((await api(`POST /alerts/${id}/acknowledge`)).json).toEqual({ acknowledged: [id] });
});

test('a cycle is triggered, blocks, is answered and followed up, and an event sets a loop off', async () => {
  const { box, model, api: backend } = await agentBox({ 'loops/triage.md': loopFile() });
  const { api, get } = await serve(box);
  const ORIENT = [call('query_ledger', { what: 'jobs' }), { text: 'The cache is stale.' }];
  const NOTHING = { text: '<nothing>All is well.</nothing>' };
  await api('PUT /executive/config', { enabled: true });
  const directive = (await api('POST /executive/directives', { content: 'Mind the cache.' })).json;
  await api('POST /executive/comments', { content: 'Be brief.' });

  model.turns = [...ORIENT, { text: '<escalate>May I?</escalate>' }];
  const { run } = (await api('POST /executive/trigger', { force: true })).json;
  await ended(get, run);
  const cycle = `/executive/cycles/${run}`;
  expect((await get('/executive/cycles?status=blocked')).cycles).toMatchObject([{ run, question: 'May I?' }]);
  expect((await get('/executive/directives?status=incorporated')).directives).toMatchObject([{ id: directive.id }]);
  expect((await api(`POST ${cycle}/resume`)).json.error).toContain('has no answer yet');

  await api('POST /loops/exec-loop/pause');
  expect(await api(`POST ${cycle}/answer`, { content: 'Yes' })).toMatchObject({
    status: 202,
    json: { skip: 'paused', kept: true },
  });
  expect((await api('POST /loops/exec-loop/resume')).json.wasPaused).toBe(true);
  model.turns = [NOTHING];
  const resumed = (await api(`POST ${cycle}/resume`)).json;
  expect((await ended(get, resumed.run)).trigger).toEqual({ kind: 'answer', from: run, content: 'Yes' });
  expect((await api(`POST ${cycle}/cancel`)).status).toBe(409);

  model.turns = [...ORIENT, NOTHING];
  const followed = (await api(`POST ${cycle}/followup`, { content: '--dry-run $(and staging)' })).json;
  expect((await ended(get, followed.run)).trigger.content).toBe('--dry-run $(and staging)');
  await api(`POST ${cycle}/comments`, { content: 'Good question.' });
  expect((await get('/executive/comments')).comments.map(({ on }) => on)).toEqual([run, null]);
  expect((await api(`DELETE /executive/directives/${directive.id}`)).json.state).toBe('removed');
  expect(await get(cycle)).toEqual((await box.run(`loopkeeper runs show ${run} --json`)).json);
  expect([(await get('/executive/stats')).runs, (await get(`/runs/${run}/diff`)).output]).toEqual([3, '']);

  model.turns = [{ hang: true }];
  const began = (await api('POST /loops/triage/events', { build: 'failed' })).json;
  await until(() => JSON.stringify(backend.requests.at(-1)).includes('failed'));
  expect((await api('POST /loops/triage/events', 'again')).json).toMatchObject({ skip: 'running', kept: true });
  expect((await api(`POST /runs/${began.run}/cancel`)).json).toEqual({ run: began.run, cancelled: true });
  expect((await get('/loops')).loops).toMatchObject([{ name: 'triage', last: { outcome: 'cancelled' } }]);
});

test('the config routes change schedules and budgets only, and a stale edit of anything gets 409', async () => {
  const config = `# mine\njobs:\n  digest:\n    command: ./digest # keep\n  tied: { schedule: &s "0 7 * * *", command: *s }\ngoals: { g: { start: ${new Date().toISOString().slice(0, 10)} } }\n`;
  const box = sandbox({ 'loopkeeper.yaml': config });
  const { api, get } = await serve(box);
  const { version, ...defaults } = await get('/executive/config');
  expect(defaults).toMatchObject({
    enabled: false,
    hours: '05:00-22:00',
    intervalMinutes: 90,
    maxDailyRuns: 20,
    dailyUsd: 2,
  });
  for (const [path, fields, status, cause] of [
    ['/jobs/digest/config', { command: 'id' }, 400, '"command" is not a field'],
    ['/executive/config', { policy: { command: { default: 'auto' } } }, 400, '"policy" is not a field'],
    ['/jobs/digest/config', { maxDailyRuns: 3, schedule: '0 7 * * *\ncommand: id' }, 400, 'schedule'],
    ['/jobs/digest/config', { maxRunUsd: -1 }, 400, 'maxRunUsd'],
    ['/jobs/tied/config', { schedule: '0 8 * * *' }, 409, 'also change jobs.tied.command'],
    ['/jobs/constructor/config', { enabled: true }, 404, 'is not a job'],
  ]) {
    const answer = await api(`PUT ${path}`, fields);
    expect([answer.status, answer.json.error]).toEqual([status, expect.stringContaining(cause)]);
  }
  expect(box.read('loopkeeper.yaml')).toBe(config);
  const saved = await api('PUT /executive/config', {
    version,
    enabled: true,
    hours: '06:00-20:00',
    workspaceDailyUsd: 5,
  });
  expect(saved.json).toMatchObject({
    changed: true,
    hours: '06:00-20:00',
    workspaceDailyUsd: 5,
    note: expect.stringContaining('crontab'),
  });
  expect((await api('PUT /executive/config', { version, hours: null })).status).toBe(409);
  expect((await api('PUT /executive/config', { version: saved.json.version, hours: null })).json.hours).toBe(
    '05:00-22:00',
  );
  expect((await api('PUT /jobs/digest/config', { schedule: '0 9 * * *' })).json.schedule).toBe(
    (await get('/jobs/digest/config')).schedule,
  );
  expect((await api('PUT /jobs/digest/config', { enabled: false })).json).toMatchObject({ changed: true, note: null });
  expect(box.read('loopkeeper.yaml')).toMatch(/^# mine\n.*# keep\n/s);

  const WORK = 'PUT /executive/work-context';
  const written = (await api(WORK, { content: '- one\n', version: 'none' })).json;
  box.write('memory/work-context.md', '- theirs\r\n');
  expect((await api(WORK, { content: '- two\n', version: written.version })).status).toBe(409);
  const theirs = await get('/executive/work-context');
  const merged = (await api(WORK, { content: `${theirs.content}- two\n`, version: theirs.version })).json;
  expect([box.read('memory/work-context.md'), await get('/executive/work-context')]).toEqual([
    '- theirs\r\n- two\r\n',
    merged,
  ]);

  const TODAY = '/goal/reflections/today';
  const mine = (await api(`POST ${TODAY}`, { version: 'none', energyFulfillment: 7, notes: 'a' })).json;
  expect(await get(TODAY)).toEqual(mine);
  expect((await api(`POST ${TODAY}`, { version: mine.version, notes: 'b' })).json).toMatchObject({
    energyFulfillment: 7,
    notes: 'b',
  });
  expect((await api(`POST ${TODAY}`, { version: mine.version, notes: 'c' })).status).toBe(409);
  expect((await get('/goal/reflections')).reflections).toMatchObject([{ notes: 'b' }]);

  box.append('loopkeeper.yaml', 'budgt: 1\n');
  expect(await api('PUT /executive/config', { enabled: false })).toMatchObject({
    status: 409,
    json: { error: expect.stringContaining('budgt') },
  });
  box.append('state/runs.jsonl', 'garbage\n');
  expect(await api('GET /runs')).toMatchObject({
    status: 500,
    json: { error: expect.stringContaining('runs.jsonl:1'), exitCode: 3 },
  });
  expect([(await api('POST /pause')).json.paused, box.exists('.auto-disabled')]).toEqual([true, true]);
  expect([(await api('POST /resume')).json.resumed, box.exists('.auto-disabled')]).toEqual([true, false]);
});

test('pausing a mistyped job warns as the command does', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'jobs: { digest: {} }', 'state/logs/digest2/r1.log': '' });
  const { api } = await serve(box);
  const warning = 'digst is not in the config. Did you mean digest? To lift this pause: loopkeeper resume digst';
  const answers = await Promise.all(['digst', 'digest', 'digest2'].map((job) => api('POST /pause', { job })));
  expect(answers.map(({ json }) => json.warning)).toEqual([warning, null, null]);
  const { json, stderr } = await box.run('loopkeeper pause digst --json');
  expect([json, stderr]).toEqual([answers[0].json, expect.stringContaining(warning)]);
});

test('with a damaged ledger, the status and the overview show what the command does, and are still a fault', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'jobs: { digest: {} }' });
  await box.seed('digest', [1, { status: 'timeout' }]);
  const at = new Date().toISOString();
  const { api, port, token } = await serve(box, ` --at ${at}`);
  box.append('state/runs.jsonl', 'garbage\n');
  const [status, jobs, page, command] = await Promise.all([
    api('GET /status'),
    api('GET /jobs'),
    send(port, 'GET', '/', { headers: { authorization: `Bearer ${token}` } }),
    box.run(`loopkeeper status --json --at ${at}`),
  ]);
  expect(command.json).toMatchObject({ jobs: [{ job: 'digest', runs: 2 }], exitCode: 3 });
  expect([status.json, jobs.json.jobs]).toEqual([{ ...command.json, at: expect.any(String) }, command.json.jobs]);
  expect(page.text).toMatch(/Stop now.*runs\.jsonl:3.*leaves out 1 line.*>digest<.*last run failed.*"ok, timeout"/s);
  expect([status.status, jobs.status, page.status]).toEqual([500, 500, 500]);
});

test('what can be read is what the commands print', async () => {
  const box = sandbox({
    'loopkeeper.yaml': 'jobs: { digest: { command: "true" } }\ngoals: { g: { start: 2026-01-05 } }\n',
  });
  await box.seed('digest', [1, { status: 'timeout' }]);
  await box.shell('loopkeeper equilibrium init && loopkeeper task new "Tidy up"');
  const live = await serve(box);
  const E = '/executive/equilibrium';
  expect(
    (await live.api(`POST ${E}/override`, { dimension: 'sleep', score: 12, for: '2h' })).json.overrides,
  ).toMatchObject([{ score: 12 }]);
  expect((await live.api(`POST ${E}/mode`, { mode: 'crunch' })).json.mode).toBe('crunch');
  const { snapshot } = (await live.api('POST /executive/tasks/sync')).json;
  expect(snapshot.dimensions.find(({ dimension }) => dimension === 'sleep').score).toBe(12);
  expect((await live.api(`DELETE ${E}/override?dimension=sleep`)).json.overrides).toEqual([]);
  expect((await live.get(`${E}/history`)).snapshots).toEqual([snapshot]);

  const at = ` --at ${new Date().toISOString()}`;
  const { get } = await serve(box, at);
  const pairs = [
    ['/status', `status${at}`],
    ['/jobs/digest', `why digest${at}`],
    ['/runs?job=digest', 'runs digest', { next: null }],
    ['/executive/tasks', 'task list', { next: null }],
    [E, `equilibrium${at}`],
    [`${E}/weekly-review`, `weekly-review --dry-run${at}`],
    ['/goal', `goal${at}`],
    ['/goal/timeline', `goal timeline${at}`],
  ];
  for (const [path, line, more] of pairs)
    expect([path, await get(path)]).toEqual([path, { ...(await box.run(`loopkeeper ${line} --json`)).json, ...more }]);
  // The client holds each of these to the shape that its route declares.
  const others = ['gates', 'alert-budget', 'circuit-breaker', 'adaptive-thresholds'].map((name) => `${E}/${name}`);
  for (const path of [...others, '/jobs', '/trust', '/goal/progress', '/goal/scorecard'])
    expect([path, (await get(path)).error]).toEqual([path, undefined]);
});

test('a lost index is rebuilt under a running server, and a dry run starts nothing', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'jobs: { digest: { command: touch ran } }', 'state/c.diff': '-a\n+b\n' });
  await box.seed('digest', [...Array(5000).fill(1), { run: 'last' }]);
  const store = await box.store();
  store.append(loopLedger, { type: 'loop.changed', job: 'digest', run: 'last', files: ['x'], diff: 'state/c.diff' });
  store.close();
  const { api, get } = await serve(box, ' --dry-run');
  box.remove('state/loop.db');
  const [runs, diff] = await Promise.all([get('/runs?limit=1'), get('/runs/last/diff?offset=3')]);
  expect([runs.runs[0].run, diff.output, diff.filesChanged]).toEqual(['last', '+b\n', ['x']]);
  expect((await api('POST /jobs/digest/trigger')).json).toEqual({ job: 'digest', launch: true });
  expect([(await api('POST /pause')).json.paused, box.exists('ran'), box.exists('.auto-disabled')]).toEqual([
    true,
    false,
    false,
  ]);
});
