import { describe, expect, test } from 'vitest';
import { DAY } from '../../../src/base/clock.ts';
import { valuesSince } from '../../../src/features/experiments/metrics.ts';
import { MODEL } from '../../support/provider.ts';
import { until } from '../../support/sandbox.ts';
import {
  append,
  asking,
  everyKindOfCost,
  meteredRun,
  SONNET,
  UNCOUNTED,
  WHY,
  withProvider,
} from '../../support/spending.ts';
import { at, watched } from '../../support/watching.ts';

const NOW = '--at 2026-03-03T08:00Z';

const spend = async (box, flags = '') => (await box.run(`loopkeeper spend --json ${NOW}${flags}`)).json;

describe('loopkeeper spend', () => {
  test('draws each job, and says what is not a plain figure', async () => {
    const { stdout } = await (await everyKindOfCost()).run(`loopkeeper spend ${NOW}`);
    expect(stdout.split('\n\n')[0]).toBe(`Spend since 2026-02-02
  Job     Runs  Calls   Real  Imputed  real dollars          Note
  digest     2      5  $1.25           ████████████████████
  slow       1         $0.50           ████████              $0.50 held
  review     1      2  $0.45           ███████▎              $0.05 seen, $0.40 guessed
  scrape     1             -                                 1 run not counted
  notes      1      1      -    $9.00
  local      1      1      -                                 1 call unpriced
  All        7      9  $2.20    $9.00                        1 run not counted`);
    expect(stdout).toMatch(/Held: .*\nSeen: .*\nGuessed: .*prices[\s\S]*\$2.20 of \$30.00 counted this month/);
    expect(stdout).toContain('scrape: it uses claude');
    expect(stdout).not.toContain('$0.00');
  });

  test('has each dollar once, however it is cut, and agrees with every other reader', async () => {
    const box = await everyKindOfCost();
    const totals = { realUsd: 2.2, imputedUsd: 9, estimatedUsd: 0 };
    for (const by of ['job', 'model', 'day']) {
      const { total, rows } = await spend(box, ` --by ${by}`);
      expect(total).toMatchObject({ ...totals, heldUsd: 0.5, seenUsd: 0.05, guessedUsd: 0.4, uncountedRuns: 1 });
      expect(rows.reduce((sum, row) => sum + row.realUsd, 0)).toBeCloseTo(2.2, 6);
    }
    const json = async (line) => (await box.run(`${line} --json ${NOW}`)).json;
    expect((await json('loopkeeper status')).spend).toMatchObject({ spentUsd: 0.95, monthSpentUsd: 2.2 });
    expect((await json('budget-audit --dry-run')).spend).toMatchObject(totals);
    expect((await json('loopkeeper weekly-review --dry-run')).spend).toMatchObject({ ...totals, unknownRuns: 1 });
    expect((await json('dream-digest --dry-run')).spend).toEqual({ realUsd: 0.95, imputedUsd: 9, unknownRuns: 1 });
  });

  test('the usage of a run that is partly uncounted is not priced on top of its calls', async () => {
    const box = await watched({ a: {} });
    await meteredRun(box, 'a', '03T07:00', [0.1, 0.2, 0.3], UNCOUNTED);
    const once = { realUsd: 0.6, estimatedUsd: 0 };
    expect((await spend(box)).total).toMatchObject({ ...once, runs: 1, uncountedRuns: 1 });
    expect((await box.run(`budget-audit --dry-run --json ${NOW}`)).json.spend).toMatchObject({
      ...once,
      unknownRuns: 1,
    });
    expect((await box.run(`budget-audit --dry-run ${NOW}`)).stdout).toMatch(/All +1 +\$0.60, 1 unknown/);
    expect((await box.run('loopkeeper runs')).stdout).toContain('$0.60, some not counted');
  });

  test("an experiment measures a run's whole cost, and only where that is exact", async () => {
    const store = await (await everyKindOfCost()).store({ now: () => at('03T08:00') });
    const costs = (job) => valuesSince(store, { source: 'runs', job, measure: 'costUsd' }, 0);
    expect(['digest', 'notes', 'review', 'scrape', 'local', 'slow'].flatMap(costs)).toEqual([0.8, 0.45, 9]);
  });

  test("counts a claimed launch, and keeps a host's estimates apart", async () => {
    const box = await watched({}, {}, { prices: { m: { input: 1, output: 1 } } });
    const claim = { type: 'run.claimed', job: 'a', run: 'c', billing: 'api', realUsd: 0.3, cost: 'held' };
    await append(box, at('03T07:00'), claim);
    const usage = { model: 'm', inputTokens: 1e6, outputTokens: 1e6 };
    await box.seed('mail', [{ at: at('03T06:00'), host: 'openclaw', jobId: 'j1', usage }]);
    expect((await spend(box)).rows).toMatchObject([
      { job: 'a', realUsd: 0.3, heldUsd: 0.3 },
      { job: 'mail', realUsd: 0, estimatedUsd: 2 },
    ]);
  });

  test("days are the workspace's, and begin with the record", async () => {
    const box = await watched({ a: {} }, {}, { timezone: 'America/New_York' });
    await meteredRun(box, 'a', '01T04:59', [1]);
    await meteredRun(box, 'a', '03T05:00', [2]);
    const days = async (since) =>
      (await spend(box, ` --by day --since ${since}`)).rows.map(({ day, realUsd }) => `${day} ${realUsd}`);
    expect(await days('0001-01-01')).toEqual(['2026-02-28 1', '2026-03-01 0', '2026-03-02 0', '2026-03-03 2']);
    expect(await days('2d')).toEqual(['2026-03-02 0', '2026-03-03 2']);
    expect(await days('2026-03-03T05:01Z')).toEqual(['2026-03-03 0']);
  });

  test.each([
    ['--since soon', 'such as 7d'],
    ['--since 0d', 'such as 7d'],
    ['--since 2026-04-01', 'in the future'],
    ['--by week', 'job, model, day'],
  ])('%s is bad usage', async (flags, words) => {
    const { code, stderr } = await (await watched({})).run(`loopkeeper spend ${NOW} ${flags}`);
    expect([code, stderr]).toEqual([2, expect.stringContaining(words)]);
  });

  test('with nothing on record it says so, and writes nothing', async () => {
    const box = await watched({});
    const before = box.snapshot();
    expect((await box.run('loopkeeper spend')).stdout).toMatch(/^No run since .* is known to have used a model/);
    expect(box.snapshot()).toEqual(before);
  });
});

describe("a run's calls", () => {
  test('are listed with model, tokens, cost and duration, and its total has those that outlived it', async () => {
    const box = await everyKindOfCost();
    expect((await box.run('loopkeeper runs show review-01T0800')).stdout).toContain(`Calls
  #  Started   Model                 In  Cached  Out           Cost   Took  Note
  1  08:00:00  claude-sonnet-4-5  1,200     200   50     $0.05 seen  1.5 s  the job hung up
  2  08:00:00  acme-9             1,200     200   50  $0.40 guessed  1.5 s`);
    const page = (await box.run('loopkeeper runs show digest-03T0700 --json')).json;
    expect(page).toMatchObject({ realUsd: 0.45, imputedUsd: null, calls: { count: 2 } });
    expect(page.calls.listed[1]).toMatchObject({
      ...{ number: 2, model: SONNET, realUsd: 0.2, durationMs: 1500 },
      tokens: { input: 1200, cached: 200, output: 50 },
    });
    const uncounted = (await box.run('loopkeeper runs show scrape-03T0500 --json')).json;
    expect(uncounted).toMatchObject({ realUsd: null, uncounted: WHY });
    expect((await box.run('loopkeeper runs')).stdout).toMatch(
      /\$0.45 .*\n.*\$9.00 imputed.*\n.*not counted\n.*unpriced.*\n.*\$0.50 held\n.*\$0.45 \(\$0.05 seen, \$0.40 guessed\)/,
    );
  });

  test('by the thousand are summed by model, and the last are listed', async () => {
    const box = await watched({ a: {} });
    const run = await meteredRun(box, 'a', '03T07:00', Array(3000).fill(0.001));
    const { stdout } = await box.run(`loopkeeper runs show ${run}`);
    expect(stdout).toMatch(/\$3.00 +3,000\n\nThe last 50 of 3,000 calls\n.*\n +2951 [\s\S]*-n 3000/);
    expect((await box.run(`loopkeeper runs show ${run} --json -n 3000`)).json.calls.listed).toHaveLength(3000);
  });

  test("through the meter come to the provider's bill", async () => {
    const { box, provider, run } = await withProvider({ a: { command: asking(3) } }, { budget: { dailyUsd: 2 } });
    expect(await run('loop-run a')).toMatchObject({ code: 0, stderr: '' });
    const { total, rows } = (await box.run('loopkeeper spend --by model --json')).json;
    expect(total.realUsd).toBeCloseTo(provider.bill.usd, 5);
    expect(rows).toMatchObject([{ model: MODEL, runs: 1, calls: 3 }]);
    const { json } = await box.run(`loopkeeper runs show ${box.finished('a')[0].run} --json`);
    expect(json).toMatchObject({ realUsd: total.realUsd, tokens: { output: 3000 }, calls: { count: 3 } });
  });

  test('that are still open are held, and not yet spent', async () => {
    let answer: () => void;
    const answered = new Promise<void>((resolve) => {
      answer = resolve;
    });
    const { box, provider, run } = await withProvider(
      { a: { command: asking(1) } },
      { budget: { dailyUsd: 2 } },
      { handle: () => answered },
    );
    const running = run('loop-run a');
    await until(() => provider.requests.length > 0);
    const [{ heldUsd, run: id }] = box.ledger('runs', { type: 'call.started' });
    expect((await box.run('loopkeeper spend --json')).json.total).toMatchObject({ realUsd: 0, openUsd: heldUsd });
    expect((await box.run(`loopkeeper runs show ${id}`)).stdout).toMatch(/mock-model +holds \$0.01\d* +open/);
    answer();
    expect((await running).code).toBe(0);
  });
});

describe('a job that is not counted', () => {
  const LIMITED = { budget: { dailyUsd: 2, monthlyUsd: 30 } };

  async function uncounted(more = LIMITED) {
    const box = await watched({ a: {}, b: {} }, {}, more);
    for (const job of ['a', 'b']) await meteredRun(box, job, '02T07:00', [], UNCOUNTED);
    return box;
  }

  const moneyOf = async (box) =>
    (await box.run('loopkeeper doctor --json')).json.findings.filter(({ check }) => check === 'money');

  test('is named by status with its remedy, also on a later day', async () => {
    const box = await uncounted();
    const { stdout } = await box.run(`loopkeeper status ${NOW}`);
    expect(stdout).toMatch(/\$0.00 of \$2.00 counted today, 2 jobs not counted.\n\$0.00 of \$30.00 counted this month/);
    expect(stdout.replace(/\s+/g, ' ')).toContain(`no limit of money holds for them: a, b: ${WHY}`);
    expect(stdout.split('\n').filter((line) => line.length > 80)).toEqual([]);
    expect((await box.run(`loopkeeper status --prometheus ${NOW}`)).stdout.split('\n')).toEqual(
      expect.arrayContaining(
        ['job_uncounted{name="a"} 1', 'uncounted_jobs 2', 'monthly_budget_usd 30', 'spent_month_usd 0'].map(
          (sample) => `loopkeeper_${sample}`,
        ),
      ),
    );
  });

  test.each([
    ['problem', LIMITED],
    ['warning', {}],
  ])('is a %s for doctor, under %j', async (status, more) => {
    expect(await moneyOf(await uncounted(more))).toMatchObject([
      { status, jobs: ['a', 'b'], fix: expect.stringMatching(/^Give claude --output-format json/) },
    ]);
  });

  test('is forgotten once it is counted, removed, disabled or declared free', async () => {
    const jobs = { stays: {}, counted: {}, off: { enabled: false }, free: { billing: 'none' } };
    const box = await watched({ ...jobs, plan: { billing: 'subscription' } }, {}, LIMITED);
    for (const job of [...Object.keys(jobs), 'plan', 'removed']) await meteredRun(box, job, '02T07:00', [], UNCOUNTED);
    await meteredRun(box, 'counted', '03T07:00', [0.1]);
    await meteredRun(box, 'once', '02T07:00', [], { ...UNCOUNTED, adHoc: true });
    const named = async (time) =>
      (await box.run(`loopkeeper status --json --at ${new Date(time).toISOString()}`)).json.uncounted.map(
        ({ job }) => job,
      );
    expect(await named(at('03T08:00'))).toEqual(['once', 'stays']);
    expect(await named(at('03T08:00') + 7 * DAY)).toEqual(['stays']);
  });

  test('is told by loop-run under a limit, unless that is to be quiet', async () => {
    const box = await watched({ a: { command: 'claude -p hi' }, b: { command: 'claude -p hi', maxRunUsd: 0.5 } });
    box.write('bin/claude', '#!/bin/sh\necho hi\n');
    expect((await box.run('loop-run a')).stderr).toBe('');
    expect((await box.run('loop-run b')).stderr).toMatch(
      /^b: its cost is unknown, .* hold of \$0.50: it uses Claude Code/,
    );
    expect((await box.run('loop-run b --quiet')).stderr).toBe('');
  });

  test('may be so for one call alone', async () => {
    const command = asking(1, { path: '/v1/messages/batches' });
    const handle = (_request, response) => Boolean(response.end('{}'));
    const { box, run } = await withProvider({ a: { command } }, LIMITED, { handle });
    const why = 'the meter cannot price POST /v1/messages/batches';
    expect((await run('loop-run a')).stderr).toContain(`a: its cost is unknown, and is not counted: ${why}`);
    expect((await box.run('loopkeeper runs')).stdout).toMatch(/ok .* not counted/);
    expect((await box.run('loopkeeper status')).stdout).toContain(`a: ${why}`);
  });
});

test('doctor finds a job whose hold is more than the monthly budget', async () => {
  const box = await watched({ a: { maxRunUsd: 5 } }, {}, { budget: { monthlyUsd: 3 } });
  expect((await box.run('loopkeeper doctor')).stdout).toMatch(
    /over the monthly budget of \$3.00.*\n.*budget.monthlyUsd/,
  );
});
