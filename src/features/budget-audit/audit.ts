import { pricer } from '../../adapters/prices/cost.ts';
import { DAY, type Span } from '../../base/clock.ts';
import { resolvePath } from '../../base/files.ts';
import { groupBy } from '../../base/lists.ts';
import { withActions } from '../../core/actions/kinds/kinds.ts';
import type { Skip } from '../../core/jobs/gate-rules.ts';
import { type Cost, costsDuring } from '../../core/money/costs.ts';
import { openStore, type Store } from '../../core/workspace/store.ts';
import { asRun } from '../../kit/loop.ts';
import { assess } from './assess.ts';
import { type AuditInputs, auditInputs, readCallLog } from './gather.ts';
import { publish } from './publish.ts';
import { type WhatIf, whatIf } from './recommend.ts';
import type { Audit } from './report.ts';
import { lastDays, spendSpan, summariseSpend } from './spend.ts';

export type AuditOptions = { openclaw?: string; calls?: string; whatIf?: string[] };

export type Audited = Audit & {
  whatIf: WhatIf[];
  /** It had something new for feedback-proposals.md. */
  news: boolean;
  faults: string[];
  /** Why it only read. */
  skipped?: Skip;
};

/** When nothing has run for this long, spend is told up to the newest run and not up to now. */
const STALE_DAYS = 14;

export async function budgetAudit(store: Store, options: AuditOptions): Promise<Audited> {
  const work = async (on: Store, signal?: AbortSignal): Promise<Audited & { idle: boolean }> => {
    const gathered = await auditInputs(on, options.openclaw && resolvePath(options.openclaw, on.cwd, on.env), signal);
    const answers = (options.whatIf ?? []).flatMap((question) => whatIf(question, gathered.histories));
    const audit = auditOf(on, gathered, options.calls);
    const news = publish(await withActions(on), audit);
    return { ...audit, whatIf: answers, news, faults: gathered.faults, idle: !news };
  };
  if (store.dryRun) return work(store);
  const result = await asRun(store, 'budget-audit', (signal) => work(store, signal));
  if (!('skip' in result)) return result;
  // The gate stops writing, and never reading.
  return { ...(await work(await openStore({ ...store, dryRun: true }))), skipped: result };
}

function* daysOf({ start, end }: Span): Generator<Span> {
  for (let from = start; from < end; from += DAY) yield { start: from, end: Math.min(end, from + DAY) };
}

function auditOf(store: Store, { histories, metered }: AuditInputs, calls: string | undefined): Audit {
  const { audit: settings = {}, prices, timezone } = store.config;
  const price = pricer(prices);
  const callLog = calls
    ? resolvePath(calls, store.cwd, store.env)
    : settings.callLog && resolvePath(settings.callLog, store.home, store.env);
  const outside = callLog ? readCallLog(store, callLog, price) : [];

  const now = store.now();
  const starts = histories.flatMap(({ job, runs }) =>
    job.builtin ? [] : runs.slice(-1).map((run) => Date.parse(run.startedAt)),
  );
  const newest = [...starts, ...outside.map(({ at }) => at)].reduce((a, b) => Math.max(a, b), 0);
  const until = newest > 0 && newest < now - STALE_DAYS * DAY ? newest : now;
  const names = new Map(histories.map(({ job }) => [job.key, job.job]));
  const costs: Cost[] = [];
  // A day at a time, so that the runs themselves are never all in memory.
  for (const day of daysOf(spendSpan(until))) {
    for (const cost of costsDuring(store, day, price, metered(day))) {
      if (cost.basis !== 'open' && cost.basis !== 'unpriced')
        costs.push(Object.assign(cost, { job: names.get(cost.key) ?? cost.job }));
    }
  }
  const costsByJob = groupBy(lastDays(costs, until), ({ key }) => key);

  const assessed = histories.map((history) => assess(store, history, costsByJob.get(history.job.key) ?? []));
  return {
    jobs: assessed.map(({ row }) => row),
    applies: assessed.flatMap(({ entries }) => entries),
    spend: summariseSpend([...costs, ...outside], until, now, timezone),
  };
}
