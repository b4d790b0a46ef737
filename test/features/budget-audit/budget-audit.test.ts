import { describe, expect, test } from 'vitest';
import { hostJob, hostRun, hourly, stateFolder, TIMED_OUT } from '../../support/openclaw.ts';
import { FILE, timedOut } from '../../support/proposals.ts';
import { DATA, sandbox } from '../../support/sandbox.ts';

const DAY = 86_400_000;
const times = (n, run) => Array(n).fill(run);

async function ours(settings, runs) {
  const box = sandbox({ 'loopkeeper.yaml': `jobs: { a: ${JSON.stringify(settings)} }` });
  await box.seed('a', runs);
  return box;
}

const audit = async (box, flags = '') => (await box.run(`budget-audit --json${flags}`)).json;
const tokens = (outputTokens, turns = 1) => ({ seconds: 100, usage: { outputTokens, turns } });

test.each([
  ['three timeouts in five raise, with no sample', 60, times(3, timedOut(60)), 120],
  ['two do not', 60, times(2, timedOut(60)), 60],
  ['a killed run counts as its limit, however long it lasted', 60, times(3, timedOut(60, { seconds: 54_000 })), 120],
  ['timeouts at an older limit do not raise again', 120, times(3, timedOut(60)), 120],
  ['healthy runs near the limit raise it', 60, times(3, 50), 170],
  ['nineteen healthy runs do not cut', 3600, times(19, 50), 3600],
  ['twenty do', 3600, times(20, 50), 170],
  ['idle runs do not train it', 3600, times(30, { seconds: 2, idle: true }), 3600],
  ['nor do instant ones beside real work', 3600, [500, ...times(300, 0.01)], 3600],
  ['nor does old history', 3600, [{ seconds: 3000, at: Date.now() - 100 * DAY }, ...times(20, 50)], 170],
  ['windows count back from the newest run', 3600, times(20, { seconds: 50, at: Date.now() - 400 * DAY }), 170],
  ['a job with no limit is offered one', null, times(20, 50), 170],
])('%s', async (_name, limit, runs, recommended) => {
  const { jobs, applies } = await audit(await ours({ timeoutSeconds: limit }, runs), ' --dry-run');
  expect(jobs).toMatchObject([
    { job: 'a', runs: runs.length, current: { timeoutSeconds: limit }, recommended: { timeoutSeconds: recommended } },
  ]);
  expect(applies).toHaveLength(Number(limit !== recommended));
});

test.each([
  ['replies that keep being cut raise it', times(3, { status: 'error', truncated: true }), 8000],
  ['short replies cut it', times(20, tokens(400)), 1300],
  ['many short turns that add up to more do not raise it', times(20, tokens(9000, 30)), 4000],
])('the token limit: %s', async (_name, runs, recommended) => {
  expect((await audit(await ours({ maxOutputTokens: 4000 }, runs))).jobs[0].recommended.maxOutputTokens).toBe(
    recommended,
  );
});

test('a proposal carries its evidence, and --what-if gives the same for any value', async () => {
  const box = await ours({ timeoutSeconds: 60 }, [...times(14, timedOut(60)), ...times(185, 20), 55]);
  const before = box.snapshot();
  expect((await box.run('budget-audit --what-if a=30')).stdout).toBe(
    'a with timeoutSeconds 30: of the last 200 runs this limit would have cut 15; the present one cut 14.\n',
  );
  expect((await box.run('budget-audit --what-if a=soon')).code).toBe(2);
  expect(box.snapshot()).toEqual(before);
  expect((await audit(box)).applies[0].evidence).toMatch(
    /^of the last 200 runs this limit would have cut 0; the present one cut 14/,
  );
});

test('it appends only when it has something new', async () => {
  const box = await ours({ timeoutSeconds: 3600 }, times(19, 50));
  const appended = [(await audit(box)).appended];
  for (const runs of [
    [50],
    [51],
    times(3, { status: 'error', error: 'no key 1' }),
    [{ status: 'error', error: 'no key 2' }],
  ]) {
    await box.seed('a', runs, { at: Date.now() });
    appended.push((await audit(box)).appended);
    await box.run('proposal-apply');
  }
  expect(appended).toEqual([false, true, false, true, false]);
  expect(box.read(FILE).match(/machine-readable/g)).toHaveLength(1);
  expect((await audit(box)).jobs[0].failing).toEqual({ failed: 4, of: 10, commonestError: 'no key 2', times: 4 });
});

test('under the kill switch it reads and writes nothing to memory', async () => {
  const box = await ours({ timeoutSeconds: 60 }, times(3, timedOut(60)));
  box.write('.auto-disabled', '');
  expect([await audit(box), box.exists(FILE)]).toMatchObject([{ applies: [{ new: 120 }], appended: false }, false]);
});

test('deleted jobs and those that take no limit get no proposal', async () => {
  const jobs = [
    hostJob('event', undefined, { payload: { kind: 'systemEvent' } }),
    hostJob('own', 60, { declarationKey: 'heartbeat:main' }),
  ];
  const box = sandbox(
    stateFolder(
      jobs,
      ['event', 'own', 'gone'].flatMap((id) => hourly(id, times(5, [600, TIMED_OUT]))),
    ),
  );
  await box.seed('removed', times(5, timedOut(60)));
  const report = await audit(box, ' --openclaw claw --dry-run');
  expect(report.jobs.map(({ job, timeouts, deleted }) => `${job} ${timeouts} ${deleted}`)).toEqual([
    'removed 5 true',
    'name-event 5 false',
    'name-own 5 false',
    'gone 5 true',
  ]);
  expect(report.applies).toEqual([]);
});

test("a host's files as they are found: a BOM, CRLF, a torn line, a skip, dispatch-only runs and replies cut at a cap", async () => {
  const runs = hourly('a', [
    ...times(30, 0.02),
    [1, { status: 'skipped' }],
    ...times(3, [9, { usage: { output_tokens: 4096 } }]),
  ]);
  const files = Object.entries(stateFolder([hostJob('a', 600)], runs)).map(([file, text]) => [
    file,
    `\ufeff${text.replaceAll('\n', '\r\n')}`,
  ]);
  const box = sandbox(Object.fromEntries(files));
  box.append('claw/cron/runs/a.jsonl', '{"ts":17');
  const result = await box.run('budget-audit --openclaw claw --dry-run --json');
  expect(result.json).toMatchObject({
    applies: [],
    jobs: [{ runs: 33, durationSeconds: { samples: 3 }, repliesCappedAt: 4096 }],
  });
  expect(result.stderr).toContain('a.jsonl:35: left out');
  expect(await box.run('budget-audit --openclaw nowhere --dry-run')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('jobs.json is not there'),
  });
});

test('spend is told by job and model, with the trend and the forecast, and the unpriced as unknown', async () => {
  const at = (day) => Date.parse(`2026-04-${day}T12:00:00Z`);
  const used = (model) => ({ model, usage: { input_tokens: 1e6, output_tokens: 1e5, total_tokens: 7 } });
  const box = sandbox({
    'loopkeeper.yaml': 'timezone: UTC\nprices: { local: { input: 1, output: 10 } }\naudit: { callLog: calls.jsonl }',
    'calls.jsonl':
      '{"ts":"2026-04-19T00:00:00Z","model":"claude-haiku-4-5","input_tokens":500000,"source":"chat"}\n{"model":"x","cost":1}\n',
    ...stateFolder(
      [hostJob('h', 60)],
      ['anthropic/claude-sonnet-4-6', 'local', 'mystery'].map((model, i) => hostRun('h', at(16 + i), 5, used(model))),
    ),
  });
  await box.seed(
    'a',
    [
      { at: at('08'), realUsd: 4 },
      { at: at(15), realUsd: 3 },
    ],
    { billing: 'api', cost: 'reported', usage: { model: 'm' } },
  );
  await box.seed('plan', [{ at: at(15), billing: 'subscription', imputedUsd: 50, cost: 'reported' }]);
  const result = await box.run('budget-audit --openclaw claw --dry-run --json --at 2026-04-21T00:00:00Z');
  expect(result.json.spend).toMatchObject({
    ...{ realUsd: 7, estimatedUsd: 7, imputedUsd: 50, unknownRuns: 1 },
    ...{ thisWeekUsd: 10, lastWeekUsd: 4, weekOnWeek: 1.5, monthUsd: 14, forecastUsd: 28.285714 },
  });
  expect(
    result.json.spend.byJobAndModel.map(
      (row) => `${row.job} ${row.model} ${row.realUsd + row.estimatedUsd} ${row.unknownRuns}`,
    ),
  ).toEqual([
    'plan null 0 0',
    'a m 7 0',
    'name-h anthropic/claude-sonnet-4-6 4.5 0',
    'name-h local 2 0',
    '(chat) claude-haiku-4-5 0.5 0',
    'name-h mystery 0 1',
  ]);
  expect(result.stderr).toContain('calls.jsonl:2: ts must be');
});

describe.runIf(DATA)('real histories', () => {
  test.each([
    ['a', 4084, 0],
    ['b', 947, 50],
    ['c', 5892, 446],
    ['d', 1053, 0],
    ['e', 336, 1],
    ['f', 84, 0],
  ])('site-%s reads cleanly, with %i runs and %i timeouts', async (site, runs, timeouts) => {
    const result = await sandbox().run(
      `budget-audit --dry-run --json --openclaw ${DATA}/openclaw-histories/site-${site}`,
    );
    const sum = (key) => result.json.jobs.reduce((all, row) => all + row[key], 0);
    expect([result.stderr, sum('runs'), sum('timeouts')]).toEqual(['', runs, timeouts]);
  });
});
