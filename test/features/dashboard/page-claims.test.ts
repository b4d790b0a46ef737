// What a page says is so now, and each figure says which runs it covers.
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { DAY, HOUR } from '../../../src/base/clock.ts';
import { runLedger } from '../../../src/core/runs/ledger.ts';
import { clearOverride, setOverride } from '../../../src/features/equilibrium/controls.ts';
import { recordSnapshot } from '../../../src/features/equilibrium/snapshot.ts';
import { agentBox, call, missed, PASSED, propose, report } from '../../support/agent.ts';
import { anyone, NOON, scoring } from '../../support/equilibrium.ts';
import { script } from '../../support/filing.ts';
import { hostJob, hostRun, hourly, stateFolder, TIMED_OUT } from '../../support/openclaw.ts';
import { pagesOf, textOf } from '../../support/pages.ts';
import { decide, edit, inDays, timedOut } from '../../support/proposals.ts';
import { DATA, sandbox, until } from '../../support/sandbox.ts';
import { serve } from '../../support/serving.ts';

const FEED = { 'loopkeeper.yaml': 'jobs: { feed: { command: "true", timeoutSeconds: 60 } }' };
const HOSTED = { 'loopkeeper.yaml': 'hosts: { openclaw: { dir: claw } }' };

describe('what has passed is not claimed', () => {
  test('a skip for a pause, on the page and in the terminal', async () => {
    const box = sandbox({ ...FEED, '.auto-disabled': '' });
    const get = await pagesOf(box);
    const everywhere = async () => [
      (await get('/jobs/feed')).text,
      ...(await Promise.all(['why', 'runs'].map(async (verb) => (await box.run(`loopkeeper ${verb} feed`)).stdout))),
    ];
    await box.run('loop-run feed');
    for (const text of await everywhere()) expect(text).toMatch(/Skipped since .*the kill switch is on/);
    await box.run('loopkeeper resume');
    for (const text of await everywhere()) {
      expect(text).toContain('it was paused then');
      expect(text).not.toContain('kill switch');
    }
  });

  test('a skip for a run that has ended since', async () => {
    const box = sandbox({ 'loopkeeper.yaml': 'jobs: { feed: { command: "until [ -e go ]; do sleep 0.1; done" } }' });
    const get = await pagesOf(box);
    const running = box.run('loop-run feed');
    await until(() => box.ledger('runs', { type: 'run.started' })[0]);
    await box.run('loop-run feed');
    const during = await get('/jobs/feed');
    box.write('go', '');
    await running;
    expect(during.text).toContain('already running');
    expect((await get('/jobs/feed')).text).not.toContain('already running');
  });

  test('alerts whose cause went after the last tick of the watchdog', async () => {
    const box = sandbox({ 'loopkeeper.yaml': 'budget: { dailyUsd: 1 }\njobs: { feed: {}, mail: {} }' });
    const now = Date.parse(inDays(2).replace(/T.*/, 'T12:00Z'));
    await box.seed('feed', [1, 2, 3], { status: 'error', error: 'exit 1', at: now - HOUR, billing: 'api', realUsd: 1 });
    await box.run('loopkeeper pause mail');
    await box.run(`freshness-watchdog --at ${new Date(now).toISOString()}`);
    const get = await pagesOf(box, () => now);
    const claims = async () => {
      const { text } = await get('/');
      return ['feed is failing', 'has been paused for', 'budget of $1.00 is spent'].map((each) => text.includes(each));
    };
    expect(await claims()).toEqual([true, true, true]);
    await box.seed('feed', Array(10).fill(1), { at: now - 1000 });
    await box.run('loopkeeper resume mail');
    await box.run('loopkeeper config set budget.dailyUsd 9');
    expect(await claims()).toEqual([false, false, false]);
  });

  test('an override counts on the page from when it is set until it is cleared or runs out', async () => {
    const { box, store, clock } = await scoring({ sleep: [40, { unit: 'points' }] });
    const get = await pagesOf(box, () => clock.now);
    const shown = async () => (await get('/executive/equilibrium')).text;
    await recordSnapshot(store);
    expect(await shown()).toMatch(/Composite 40\.0.* 30 under 70: 40 points /);
    setOverride(store, anyone, 'sleep', 90, { lasts: '1h' });
    expect(await shown()).toMatch(/Composite 90\.0.*set by the operator/);
    await recordSnapshot(store);
    clock.now += HOUR;
    const expired = await shown();
    setOverride(store, anyone, 'sleep', 90);
    await recordSnapshot(store);
    clearOverride(store, anyone, 'sleep');
    for (const text of [expired, await shown()]) {
      expect(text).toMatch(/Composite 40\.0.* 30 under 70: 40 points /);
      expect(text).not.toContain('set by the operator');
    }
  });

  test('an action that was filed during a pause', async () => {
    const box = sandbox(FEED);
    const entry = JSON.stringify({ ...script('true'), reason: 'r' });
    box.write('job', `#!/bin/sh\necho drain > .auto-disabled\nloopkeeper task propose --json '${entry}' > filed\n`);
    await box.shell('loop-run feed -- ./job');
    const action = JSON.parse(box.read('filed'));
    expect([action.state, action.why]).toEqual(['pending', 'it was filed during a pause']);
    box.remove('.auto-disabled');
    expect((await (await pagesOf(box))('/actions')).text).not.toContain('kill switch');
  });

  test("Stop now does not promise to end OpenClaw's jobs", async () => {
    const box = sandbox({ ...HOSTED, ...stateFolder([hostJob('a', 60)], []) });
    expect((await (await pagesOf(box))('/')).html).toMatch(/data-confirm="[^"]*OpenClaw&#39;s, go on/);
    expect((await (await serve(box)).api('POST /pause')).json.note).toContain("OpenClaw's jobs go on");
  });
});

describe('figures', () => {
  const reportOf = async (box, flags = '') => textOf((await box.run(`loopkeeper report --html -${flags}`)).stdout);

  test('the usual duration is that of the runs that are listed, in the audit too', async () => {
    const box = sandbox(stateFolder([hostJob('a', 60)], hourly('a', [0.4, 0.4, ...Array(9).fill(0.02)])));
    expect(await reportOf(box, ' --openclaw claw')).toContain('Usually takes 20 ms the median of its last 11 ok runs');
    expect((await box.run('budget-audit --openclaw claw --dry-run')).stdout).toMatch(/name-a +11 +0% +0 +0\.02 /);
  });

  test('cuts are counted among all of the last runs, and a timeout is a failure on every page', async () => {
    const box = sandbox(FEED);
    const error = { status: 'error', error: 'exit 1' };
    await box.seed('feed', [...Array(5).fill(timedOut(60)), ...Array(4).fill(error)]);
    const { text } = await (await pagesOf(box))('/jobs/feed');
    expect(text).toContain('5 of its last 9 runs were cut at the limit, and 4 failed in other ways');
    expect(text).toContain('Runs on record 9 9 failed, of which 5 timed out');
  });

  test('a report of an earlier time knows of nothing later, and a run that was going then has not died', async () => {
    const later = { status: 'error', error: 'from the future' };
    const runs = [hostRun('a', NOON - HOUR, 5), hostRun('a', NOON + DAY, 5, later)];
    const state = { lastRunAtMs: NOON + DAY, lastStatus: 'error', lastError: later.error, consecutiveErrors: 9 };
    const jobs = [hostJob('a', 60, { state }), hostJob('b', 60, { name: later.error, createdAtMs: NOON + DAY })];
    const box = sandbox({ ...FEED, ...stateFolder(jobs, runs) });
    await box.seed('feed', [{ at: NOON - HOUR }, ...[1, 2, 3].map((days) => ({ ...later, at: NOON + days * DAY }))]);
    const [clock, run] = [{ now: NOON - 1000 }, { job: 'feed', run: 'r1' }];
    const store = await box.store({ now: () => clock.now });
    store.append(runLedger, { type: 'run.started', ...run });
    clock.now += 9000;
    store.append(runLedger, { type: 'run.finished', ...run, status: 'ok', durationMs: 9000 });
    await decide(box, { kind: 'command', argv: ['echo', 'from the future'], reason: 'r' });
    await box.run('freshness-watchdog');
    const text = await reportOf(box, ' --openclaw claw --at 2026-03-14T12:00Z');
    expect(text.match(/Runs on record \d+ \d+ failed/g).sort()).toEqual([
      'Runs on record 1 0 failed',
      'Runs on record 2 0 failed',
    ]);
    expect(
      text.match(/.{0,80}(from the future|2026-03-1[5-9]|2026-(?!0[23])|No watchdog| in \d{3} days).{0,80}/g),
    ).toBeNull();
  });

  test.skipIf(!DATA).each([
    ['site-a', /job-04 disabled In OpenClaw.*?Usually takes 1\d ms the median of its last 200 ok runs/],
    ['site-c', /5 of its last \d\d+ runs were cut at the limit, and \d+ failed in other ways/],
  ])('%s agrees with its runs', async (site, words) => {
    expect(await reportOf(sandbox(), ` --openclaw ${path.join(DATA, 'openclaw-histories', site)}`)).toMatch(words);
  });
});

describe('the executive', () => {
  const cycle = (...acts) => [
    call('query_ledger', { what: 'jobs' }),
    { text: 'It is stale.' },
    { text: '<work>Look</work>' },
    ...acts,
    { text: 'Filed.' },
    report('The jobs are listed [T1].'),
  ];
  const ON = 'jobs: { exec-loop: { enabled: true } }';
  const badgeIn = (html) => /<summary><time.*?class="badge (\w+)".*?<\/svg>([^<]*)/.exec(html).slice(1).join(': ');
  const unfolded = (html) => textOf(html.replace(/<details.*?<\/details>/gs, ''));

  test('a cycle is green only when its goal was met and its actions are in force', async () => {
    const { box, play, model } = await agentBox({}, ON);
    const get = await pagesOf(box);
    const newest = async () => badgeIn((await get('/executive')).html);
    const run = async (...acts) => (await play('exec-loop --force --json', cycle(...acts))).json;
    model.verdict = missed('Look properly');
    await run();
    expect(await newest()).toBe('bad: goal not met');

    model.verdict = PASSED;
    const filed = await run(propose(script('echo $((6 * 7)) files')));
    expect(await newest()).toBe('waiting: actions wait');
    expect((await get('/executive')).text).toMatch(/Waiting for you.*Approve/);
    await box.run(`loopkeeper approve ${filed.actions[0].id}`);
    expect(await newest()).toBe('good: completed');
    expect(unfolded((await get(`/runs/${filed.run}`)).html)).toContain('Output 42 files');

    const [{ id }] = (await run(propose(script('exit 1')))).actions;
    await box.run(`loopkeeper approve ${id}`);
    expect(await newest()).toBe('bad: action failed');
  });

  test("a follow-up's words are in plain view, and one that failed can be tried again", async () => {
    const { box, play, model } = await agentBox({}, ON);
    const [get, { api }] = [await pagesOf(box), await serve(box)];
    const first = (await play('exec-loop --force --json', cycle())).json;
    const failed = (await play(`loopkeeper followup ${first.run} <Staging> too --json`, [{ status: 400 }])).json;
    for (const address of ['/executive', `/runs/${first.run}`, `/runs/${failed.run}`])
      expect(unfolded((await get(address)).html)).toContain('&lt;Staging&gt; too');

    model.turns = cycle();
    const { run } = (await api(`POST /executive/cycles/${failed.run}/resume`)).json;
    await until(() => box.finished('exec-loop').length === 3);
    expect((await get('/executive')).text).not.toContain('has not been carried out');
    expect(unfolded((await get(`/runs/${run}`)).html)).toContain('Your follow-up &lt;Staging&gt; too');
  });
});

test('Approve is offered nowhere for a change that can only be made by hand', async () => {
  const runs = hourly('a', Array(5).fill([60, TIMED_OUT]));
  const box = sandbox({ ...HOSTED, ...stateFolder([hostJob('a', 60)], runs) });
  await decide(box, edit('name-a', 60, 90), { kind: 'calendar_event', name: 'Lunch', reason: 'r' });
  const get = await pagesOf(box);
  const { text } = await get('/actions');
  expect([text.match(/Only by hand/g).length, text.match(/Deny/g).length]).toEqual([2, 2]);
  expect(text).toContain('openclaw cron edit a --timeout-seconds 90');
  await box.run('freshness-watchdog');
  const said = await Promise.all(['alerts', 'review'].map((verb) => box.run(`loopkeeper ${verb}`)));
  expect([text, (await get('/')).text, ...said.map(({ stdout }) => stdout)].join()).not.toMatch(
    /Approve|approve \w|\[a\]/,
  );

  box.write('loopkeeper.yaml', 'hosts: { openclaw: { command: openclaw } }');
  expect((await get('/actions')).text.match(/Approve/g)).toHaveLength(1);
});
