// Metered runs as the ledger has them, for the tests of what shows and tells their cost.
import { roundUsd } from '../../src/base/format.ts';
import { runLedger } from '../../src/core/runs/ledger.ts';
import { MODEL, PRICE, startProvider } from './provider.ts';
import { at, watched } from './watching.ts';

export const WHY =
  "it uses claude, but no call came through the meter, and it printed no cost. Give claude --output-format json and let that reach the job's output, or set its billing to subscription or none.";

export const UNCOUNTED = { billing: 'api', cost: 'unknown', uncounted: WHY };

export const SONNET = 'claude-sonnet-4-5';

const USAGE = { inputTokens: 1000, cacheReadTokens: 200, outputTokens: 50 };

const iso = (time) => new Date(time).toISOString();

export async function append(box, time, ...events) {
  const store = await box.store({ now: () => time });
  store.append(runLedger, ...events);
  store.close();
}

/**
 * Records a run of `job` at a time such as `02T07:00`, and gives its id. A call is its real dollars, or the fields of
 * its line; one that is `late` ends after its run. With `capped`, the run met a limit for that reason.
 */
export async function meteredRun(box, job, time, calls, { capped, ...own } = {}) {
  const [start, run] = [at(time), `${job}-${time.replace(':', '')}`];
  const lines = calls.map((call, i) => {
    const { model = SONNET, ...rest } = typeof call === 'number' ? { realUsd: call } : call;
    return {
      ...{ type: 'call.finished', job, run, call: `${run}-${i}`, startedAt: iso(start + i), status: 'ok' },
      ...{ durationMs: 1500, httpStatus: 200, billing: 'api', cost: 'reported', usage: { model, ...USAGE }, ...rest },
    };
  });
  const [settled, late] = [lines.filter((line) => !line.late), lines.filter((line) => line.late)];
  const sum = (key) => roundUsd(settled.reduce((all, line) => all + (line[key] ?? 0), 0)) || undefined;
  const finished = {
    ...{ type: 'run.finished', job, run, startedAt: iso(start), durationMs: 5000, status: 'ok' },
    ...(lines.length > 0 && {
      calls: { count: lines.length, realUsd: sum('realUsd'), imputedUsd: sum('imputedUsd') },
      usage: { model: SONNET, inputTokens: 1000 * settled.length, outputTokens: 50 * settled.length },
    }),
    ...(capped && { status: 'error', error: capped, cause: 'budget' }),
    ...own,
  };
  const capping = capped ? [{ type: 'run.capped', job, run, reason: capped }] : [];
  await append(box, start + 5000, ...settled, ...capping, finished, ...late.map(({ late: _late, ...line }) => line));
  return run;
}

/** Three days with every kind of charge. The real dollars come to 2.20, of which 0.95 are on the 3rd. */
export async function everyKindOfCost(config = { budget: { dailyUsd: 2, monthlyUsd: 30 } }) {
  const jobs = Object.fromEntries(
    ['digest', 'review', 'notes', 'scrape', 'local', 'slow'].map((job) => [job, { watch: false }]),
  );
  const box = await watched(jobs, {}, config);
  await meteredRun(box, 'digest', '01T07:00', [0.5, 0.25, { realUsd: 0.05, model: 'claude-haiku-4-5' }]);
  await meteredRun(box, 'digest', '03T07:00', [0.1, { realUsd: 0.2, late: true }], {
    ...{ billing: 'api', realUsd: 0.15, cost: 'reported' },
  });
  await meteredRun(box, 'review', '01T08:00', [
    { realUsd: 0.05, cost: 'seen', status: 'error', error: 'the job hung up' },
    { realUsd: 0.4, model: 'acme-9', guessedPrice: 'acme-9' },
  ]);
  await meteredRun(box, 'notes', '03T06:00', [{ billing: 'subscription', imputedUsd: 9 }]);
  await meteredRun(box, 'scrape', '03T05:00', [], UNCOUNTED);
  await meteredRun(box, 'local', '03T04:00', [{ model: 'llama3', cost: 'unpriced' }]);
  await meteredRun(box, 'slow', '03T03:00', [], { billing: 'api', realUsd: 0.5, cost: 'held' });
  return box;
}

/** A job's command that asks the Messages API `times` times, stops at a refusal, and exits 0 either way. */
export const asking = (times, { model = MODEL, path = '/v1/messages' } = {}) => [
  process.execPath,
  '--input-type=module',
  '-e',
  `for (let i = 0; i < ${times}; i++) {
     const body = JSON.stringify({ model: '${model}', max_tokens: 1000, messages: [{ role: 'user', content: 'Go on.' }] });
     const headers = { 'x-api-key': 'sk-ant-api03-test', 'content-type': 'application/json' };
     const reply = await fetch(process.env.ANTHROPIC_BASE_URL + '${path}', { method: 'POST', headers, body });
     await reply.text();
     if (!reply.ok) break;
   }`,
];

/** A workspace whose jobs reach a mock provider through the meter. `run` is the sandbox's, with the way to it. */
export async function withProvider(jobs, more = {}, options = {}) {
  const provider = await startProvider(options);
  const box = await watched(jobs, {}, { prices: { [MODEL]: PRICE }, ...more });
  return { box, provider, run: (line) => box.run(line, { env: provider.env }) };
}
