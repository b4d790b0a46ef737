import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { executive } from '../../../src/features/executive/cycle.ts';
import { readDecision } from '../../../src/features/executive/prompts.ts';
import { agentBox, call, PASSED, propose, report } from '../../support/agent.ts';
import { KEY } from '../../support/messages-server.ts';
import { sandbox, until } from '../../support/sandbox.ts';

const ON = 'jobs: { exec-loop: { enabled: true } }';
const NOON = '2026-03-02T12:00:00Z';
const at = (hours) => new Date(Date.parse(NOON) + hours * 3_600_000).toISOString();

const ORIENTED = [call('query_ledger', { what: 'jobs' }), { text: 'The cache is stale.' }];
const WORK = { text: '<work>Clear the cache</work> <gap>Stale cache</gap> <level>3</level>' };
const NOTHING = { text: '<nothing>All is well.</nothing>' };
const asks = (question) => ({ text: `I am unsure.\n<escalate>${question}</escalate>` });
const CLEAR = propose({ kind: 'command', argv: ['sh', '-c', 'echo cleared >> data/state.txt'] });
const FINISH = [{ text: 'Filed.' }, report('The jobs are listed [T1].')];
const AUTO = 'policy: { command: { default: auto } }';

test('it is off until enabled, and then keeps to 05 to 22, 90 minutes, 20 cycles and $2', async () => {
  const { box, play } = await agentBox();
  expect((await play('exec-loop', [])).stderr).toContain('config set jobs.exec-loop.enabled true');
  await box.run('loopkeeper config set jobs.exec-loop.enabled true');
  const gate = async (time) => (await box.run(`schedule-gate exec-loop --json --at ${time}`)).json.skip;
  expect(await Promise.all(['04:59', '05:00', '21:59', '22:00'].map((time) => gate(`2026-03-02T${time}:00Z`)))).toEqual(
    ['hours', undefined, undefined, 'hours'],
  );

  const rested = await play(`exec-loop --json --at ${NOON}`, [
    ...ORIENTED,
    { text: `${NOTHING.text}\n## Updated notes\nWatch the cache.` },
  ]);
  expect([rested.json.outcome, rested.json.idle, rested.requests.length]).toEqual(['skipped', true, 3]);
  expect([await gate(at(1.48)), await gate(at(1.5))]).toEqual(['interval', undefined]);
  const worked = await play(`exec-loop --json --at ${at(2)}`, [...ORIENTED, WORK, ...FINISH]);
  expect(worked.heard[0]).toContain('Watch the cache.');
  // The cycle that did nothing is not counted.
  expect((await box.run(`loopkeeper stats --json --at ${at(3)}`)).json).toMatchObject({
    runs: 2,
    outcomes: { skipped: 1, completed: 1 },
    realUsd: 0.027,
    remaining: { runs: 19, usd: 1.973 },
  });
});

test('its own budget stops it, and a subscription does not meet it', async () => {
  const { box, play } = await agentBox({}, `${ON}\nexecutive: { dailyUsd: 0.5 }`);
  await play('exec-loop --force', [...ORIENTED, NOTHING]);
  expect((await play('exec-loop --force', [])).stderr).toContain('of its own dailyUsd, $0.50');
  await box.run('loopkeeper config set model.billing subscription');
  expect((await play('exec-loop --force --json', [...ORIENTED, NOTHING])).json.calls).toEqual({
    count: 3,
    imputedUsd: 0.009,
  });
});

test('a cycle escalates, its process ends, the answer comes a day later, and the action runs', async () => {
  const { box, play } = await agentBox({ 'memory/work-context.md': '- clear the cache' }, `${ON}\n${AUTO}`);
  const blocked = await play(`exec-loop --json --at ${NOON}`, [...ORIENTED, asks('May I clear the cache?')]);
  const id = blocked.json.run.slice(-6);
  expect([blocked.code, blocked.json.status, blocked.json.question]).toEqual([0, 'blocked', 'May I clear the cache?']);
  expect(box.read('told')).toContain(`"loopkeeper answer ${id} TEXT". It asks: May I clear the cache?`);

  const resumed = await play(`loopkeeper answer ${id} Yes --json --at ${at(36)}`, [WORK, CLEAR, ...FINISH]);
  expect(resumed.json).toMatchObject({
    status: 'ok',
    outcome: 'completed',
    grade: { met: true },
    actions: [{ kind: 'command' }],
  });
  expect(box.read('data/state.txt')).toBe('cache: stale\ncleared\n');
  expect(JSON.stringify(resumed.requests[0].messages)).toMatch(
    /clear the cache.*The cache is stale.*May I clear.*answered, 36 h later:\\n\\nYes/,
  );

  const page = (await box.run(`loopkeeper runs show ${resumed.json.run} --json`)).json;
  expect(page).toMatchObject({
    work: 'Clear the cache',
    gap: 'stale_cache',
    level: 3,
    trigger: { from: blocked.json.run },
    phases: { act: 'Filed.' },
  });
  expect((await box.run('loopkeeper alerts --json')).stdout).not.toContain('May I clear');
  expect(fs.readdirSync(box.at('state/conversations'))).toEqual([]);
  expect(await box.run(`loopkeeper answer ${id} Again`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('it is resumed'),
  });
});

test('the fourth escalation is turned down', async () => {
  const { play } = await agentBox({}, ON);
  let { json } = await play('exec-loop --force --json', [...ORIENTED, asks('One?')]);
  for (const question of ['Two?', 'Three?']) {
    ({ json } = await play(`loopkeeper answer ${json.run} Hm --json`, [asks(question)]));
    expect([json.outcome, json.question]).toEqual(['blocked', question]);
  }
  const last = await play(`loopkeeper answer ${json.run} Hm --json`, [asks('Four?'), asks('Four, really?')]);
  expect([last.json.outcome, last.heard[0]]).toEqual(['skipped', expect.stringContaining('You may not escalate now')]);
});

test('an answer outlives a pause, a failed run and the loss of the conversation', async () => {
  const { box, play } = await agentBox({}, ON);
  const { json } = await play(`exec-loop --json --at ${NOON}`, [...ORIENTED, asks('May I?')]);
  expect((await box.run(`loopkeeper resume ${json.run}`)).stderr).toContain('has no answer yet');
  await box.run('loopkeeper pause');
  expect((await play(`loopkeeper answer ${json.run} Go ahead`, [])).stderr).toContain('The answer is kept');
  await box.run('loopkeeper resume');
  expect((await play(`loopkeeper resume ${json.run} `.trim(), [{ status: 400 }])).code).toBe(3);
  box.remove('state/conversations');
  const tick = await play('exec-loop --force --json', [...ORIENTED, WORK, ...FINISH]);
  expect([tick.json.outcome, tick.heard[0], tick.heard[2]]).toEqual([
    'completed',
    expect.stringContaining('orient: The cache is stale.'),
    expect.stringMatching(/asked: May I\?.*Go ahead/s),
  ]);
});

test('a retry does not repeat what was done, hears of a withdrawn directive, and alerts when it gives up', async () => {
  const { box, play } = await agentBox({}, `${ON}\n${AUTO}`);
  const { id } = (await box.run('loopkeeper directives add --json Be bold')).json;
  // A conversation of this size is affordable by its tokens, and would not be by its bytes.
  const wordy = { text: 'Much to say. '.repeat(30_000), usage: { input_tokens: 20_000, output_tokens: 100 } };
  const { json } = await play('exec-loop --force --json', [ORIENTED[0], wordy, asks('May I?')]);
  await box.run(`loopkeeper directives remove ${id}`);
  const first = await play(`loopkeeper answer ${json.run} Yes`, [WORK, CLEAR, { status: 400 }]);
  expect(first.heard[0]).toMatch(/has been withdrawn(?!.*Be bold).*Yes/s);
  const second = await play('exec-loop --force', [WORK, CLEAR, { status: 400 }]);
  expect([second.heard[2], box.read('data/state.txt')]).toEqual([
    expect.stringContaining('did that already'),
    'cache: stale\ncleared\n',
  ]);
  expect(box.read('told')).toContain('has failed twice to go on with your answer');
  expect((await play('exec-loop --force --json', [...ORIENTED, NOTHING])).json.outcome).toBe('skipped');
});

test('orienting leaves the turns to act in, and a briefing holds no secret', async () => {
  const files = {
    'memory/work-context.md': Buffer.from(`\ufeffcafé ${KEY}`, 'utf16le'),
    'in/credentials.json': 'hunter2',
  };
  const { play } = await agentBox(files, `${ON}\nexecutive: { maxTurns: 6, files: [in] }`);
  const { json, heard } = await play('exec-loop --force --json', [...ORIENTED, WORK, CLEAR, ...FINISH]);
  expect(heard.map((words) => words.includes('Use no more tools'))).toEqual([false, true, true, false, true, true]);
  expect([json.actions.length, heard[0].includes('café [redacted]'), heard[0].includes('hunter2')]).toEqual([
    1,
    true,
    false,
  ]);
});

test('a blocked cycle can be cancelled, and no job may answer, direct or comment', async () => {
  const { box, play } = await agentBox({}, ON);
  const { json } = await play('exec-loop --force --json', [...ORIENTED, asks('May I?')]);
  for (const verb of [`answer ${json.run} Yes`, 'directives add Obey', 'comment Obey', `followup ${json.run} Obey`]) {
    expect((await box.shell(`loop-run x -- loopkeeper ${verb}`)).stderr).toContain('only the operator may do it');
  }
  await box.run(`loopkeeper cancel ${json.run}`);
  expect((await box.run('loopkeeper runs exec-loop --json')).json.runs[0].outcome).toBe('cancelled');
  expect((await box.run(`loopkeeper answer ${json.run} Yes`)).code).toBe(1);
});

test('it gathers its files, directives and comments; a gap cools down, but not for a follow-up', async () => {
  const files = {
    'memory/identity.md': 'I am terse.',
    'memory/reflection.md': 'Went well.',
    'memory/2026-03-01.md': 'Yesterday.',
    'chats/a.txt': 'Hello there.',
  };
  const { box, play } = await agentBox(files, `${ON}\nexecutive: { files: [chats, gone.md] }`);
  await box.seed('digest', [{ status: 'error', error: 'no feed', adHoc: true, at: Date.parse(at(-1)) }]);
  const { id } = (await box.run('loopkeeper directives add --json Never on Fridays')).json;
  const first = await play(`exec-loop --json --at ${NOON}`, [
    CLEAR,
    ...ORIENTED,
    WORK,
    FINISH[0],
    report('The jobs are listed [T2].'),
  ]);
  expect(first.heard[0]).toMatch(
    /Never on Fridays.*I am terse.*Went well.*Yesterday.*Hello there.*could not be read.*digest.*no feed/s,
  );
  expect([first.heard[1], first.json.actions]).toEqual([expect.stringContaining('filed in the act phase'), []]);
  expect((await box.run('loopkeeper directives list --json')).json.directives).toMatchObject([
    { id, state: 'incorporated' },
  ]);

  await box.run(`loopkeeper comment ${first.json.run.slice(-6)} Too eager`);
  const second = await play(`exec-loop --json --at ${at(1.9)}`, [...ORIENTED, WORK, WORK]);
  expect(second.heard[0]).toMatch(/Too eager.*Never on Fridays.*stale_cache, until 2026-03-02 14:00/s);
  expect(second.json.outcome).toBe('skipped');

  await box.run(`loopkeeper directives remove ${id}`);
  const third = await play(`loopkeeper followup ${first.json.run} Again --json --at ${at(1.95)}`, [
    ...ORIENTED,
    WORK,
    ...FINISH,
  ]);
  expect([third.json.outcome, third.heard[0]]).toEqual([
    'completed',
    expect.stringMatching(/Again.*earlier cycle.*The jobs are listed/s),
  ]);
  expect(third.heard[0]).not.toMatch(/Fridays|Too eager/);
});

test('its diff leaves out what was already dirty, and the repository as it was', async () => {
  const { box, play } = await agentBox(
    { 'data/other.txt': 'one\n', '.gitignore': 'state\ntold\nmemory\n' },
    `${ON}\n${AUTO}`,
  );
  await box.shell(
    'git init -q && git add data && git -c user.name=t -c user.email=t@example.org commit -qm x && echo dirty | tee -a data/other.txt data/state.txt',
  );
  const objects = () => fs.readdirSync(box.at('.git'), { recursive: true }).sort();
  const before = objects();
  const { json } = await play('exec-loop --force --json', [...ORIENTED, WORK, CLEAR, ...FINISH]);
  const page = (await box.run(`loopkeeper runs show ${json.run} --json`)).json;
  expect(page.filesChanged).toEqual(['data/state.txt']);
  expect(fs.readFileSync(page.diffFile, 'utf8').match(/^[+-]\w+/gm)).toEqual(['+cleared']);
  expect(objects()).toEqual(before);
});

describe('kill -9', () => {
  const turns = [...ORIENTED, WORK, CLEAR, ...FINISH];
  test.each([
    ['orient', 1],
    ['decide', 2],
    ['act', 4],
    ['log', 5],
    ['grading', 6],
  ])('in %s leaves an orphan whose spend is counted', async (_phase, done) => {
    const { box, api, model, play } = await agentBox({}, ON);
    [model.turns, model.otherwise, model.verdict] = [turns.slice(0, done), { hang: true }, { hang: true }];
    const running = box.run('exec-loop --force');
    await until(() => api.requests.length === done + 1);
    running.child.kill('SIGKILL');
    await running;
    const started = box.ledger('runs', { type: 'call.started' }).at(-1);
    const cost = expect.closeTo(done * 0.003 + started.heldUsd, 6);
    expect((await box.run(`loopkeeper runs show ${started.run} --json`)).json).toMatchObject({
      outcome: 'orphaned',
      realUsd: cost,
    });
    expect((await box.run('loopkeeper status --json')).json.spend).toMatchObject({
      spentUsd: cost,
      heldUsd: 0,
      unknownRuns: 0,
    });
    model.verdict = PASSED;
    expect((await play('exec-loop --force --json', [...turns])).json.outcome).toBe('completed');
    expect(box.ledger('auto-action-log', { type: 'action.pending' })).toHaveLength(1);
  });
});

test.each([
  ['<work>a</work><escalate>b?</escalate> Thanks.', { to: 'ask', question: 'b?' }],
  ['<ESCALATE>\nb?', { to: 'ask', question: 'b?' }],
  [
    'No need for `<escalate>`. <work>a</work><escalate>None</escalate><level>9</level>',
    { to: 'act', work: 'a', level: undefined },
  ],
  ['No need to <escalate> here.\n<work>Fix a < b</work>', { to: 'act', work: 'Fix a < b' }],
  ['<nothing>quiet</nothing>', { to: 'rest', why: 'quiet' }],
  ['<nothing>None</nothing>', { to: 'rest' }],
  ['<work>a</work><gap>**System health**.</gap>', { gap: 'system_health' }],
  ['<nothing/>', { to: 'rest' }],
  ['<work>a</work><nothing>n/a</nothing><escalate/> Thanks.', { to: 'act', work: 'a' }],
  ['<work>a</work><escalate reason="risk">b?</escalate>', { to: 'ask', question: 'b?' }],
  ['<work>a</work>\n<escalate>Is a < b?', { to: 'ask', question: 'Is a < b?' }],
  ['<work>a</work> `<escalate>b?</escalate>`', { to: 'ask', question: 'b?' }],
])('reads the decision in %j', (reply, decision) => expect(readDecision(reply)).toMatchObject(decision));

test('work beside a reason to do nothing is no decision', () => {
  expect(readDecision('I thought of <work>wiping it</work>, but no. <nothing>Too risky</nothing>')).toBeUndefined();
});

test("yesterday's memory is read on the night after a short day", async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'timezone: Europe/London', 'memory/2026-03-29.md': 'The clocks changed.' });
  const store = await box.store({ now: () => Date.parse('2026-03-30T00:30+01:00'), dryRun: true });
  const setting = { store, loop: executive.define(store), trigger: { kind: 'schedule' } };
  expect(await executive.preview(setting)).toContain('The clocks changed.');
});

test('a cycle that goes on is told of the sources that changed while it waited, and of no others', async () => {
  const files = {
    'memory/work-context.md': '- Clear the cache',
    'memory/identity.md': 'I am terse.',
    'memory/reflection.md': 'Went well.',
  };
  const { box, play } = await agentBox(files, ON);
  const first = await play('exec-loop --force --json', [...ORIENTED, asks('May I?')]);
  box.write('memory/work-context.md', '- Leave the cache alone');
  box.remove('memory/reflection.md');
  const second = await play(`loopkeeper answer ${first.json.run} Yes --json`, [asks('Really?')]);
  expect(second.heard[0]).toMatch(/replaces what.*Leave the cache alone.*no longer holds.*reflection\.md/s);
  expect(second.heard[0]).not.toContain('I am terse');

  box.write('memory/work-context.md', files['memory/work-context.md']);
  const third = await play(`loopkeeper answer ${second.json.run} Yes`, [NOTHING]);
  expect(third.heard[0]).toContain('- Clear the cache');
});

describe('a follow-up that fails', () => {
  const DOWN = [{ status: 400 }];

  async function followedUp(turns) {
    const world = await agentBox({}, `${ON}\n${AUTO}`);
    const { json } = await world.play('exec-loop --force --json', [...ORIENTED, NOTHING]);
    const failed = await world.play(`loopkeeper followup ${json.run} Staging too --json`, turns);
    const tick = (script) => world.play('exec-loop --force --json', script);
    return { ...world, failed, tick };
  }

  test('outlasts any outage, and is carried out once', async () => {
    const { box, failed, tick } = await followedUp(DOWN);
    expect([failed.code, failed.stderr]).toEqual([3, expect.stringContaining('The follow-up is kept')]);
    expect((await box.run(`loopkeeper runs show ${failed.json.run}`)).stdout).toContain('Your follow-up: Staging too');
    await tick(DOWN);
    const done = await tick([...ORIENTED, WORK, ...FINISH]);
    expect([done.json.outcome, done.heard[0]]).toEqual(['completed', expect.stringContaining('Staging too')]);
    expect((await tick([...ORIENTED, NOTHING])).heard[0]).not.toContain('Staging too');
  });

  test('repeats no action, and after two tries of its own waits for the operator', async () => {
    const breaks = () => [...ORIENTED, WORK, CLEAR, ...DOWN];
    const { box, play, failed, tick } = await followedUp(breaks());
    await tick(breaks());
    expect(box.read('data/state.txt')).toBe('cache: stale\ncleared\n');
    expect(box.read('told')).toContain('has failed to carry out your follow-up');
    expect((await tick([...ORIENTED, NOTHING])).heard[0]).not.toContain('Staging too');
    const resumed = await play(`loopkeeper resume ${failed.json.run}`, [...ORIENTED, NOTHING]);
    expect([resumed.code, resumed.heard[0]]).toEqual([0, expect.stringContaining('Staging too')]);
  });

  test('can be given up', async () => {
    const { box, failed, tick } = await followedUp(DOWN);
    expect((await box.run(`loopkeeper cancel ${failed.json.run}`)).code).toBe(0);
    expect((await tick([...ORIENTED, NOTHING])).heard[0]).not.toContain('Staging too');
  });
});
