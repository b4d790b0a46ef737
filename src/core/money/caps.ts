// The limits of money that a job is under, and how much room each leaves.

import { dayOf, monthOf, type Span } from '../../base/clock.ts';
import { roundUsd, usd } from '../../base/format.ts';
import { agentJob } from '../../config/features.ts';
import type { Workspace } from '../../config/workspace.ts';
import { type CallStarted, openCalls } from '../calls/ledger.ts';
import { settingsOf } from '../jobs/limits.ts';
import { launchById, type OpenRun, openRuns } from '../runs/queries.ts';
import type { Store } from '../workspace/store.ts';
import { settledByJob, settledByRun, settledDuring } from './queries.ts';

export type Cap = {
  setting: 'budget.dailyUsd' | 'budget.monthlyUsd' | 'dailyUsd' | 'maxRunUsd';
  /** The job whose setting it is, when that wraps the one that asks. */
  of?: string;
  limitUsd: number;
  spentUsd: number;
  /** What is kept for other runs, and they have not spent. */
  reservedUsd: number;
  /** What is left after that and after the holds of open calls, which will mostly come back. */
  freeUsd: number;
};

type CappedRun = Pick<OpenRun, 'job' | 'run' | 'maxRunUsd' | 'heldUsd' | 'byCalls'>;

/** Who spends: a job, its run if it has one, and the runs that wrap that, from the inside out. */
export type Spender = { job: string; runs: readonly CappedRun[] };

export const leftOf = ({ limitUsd, spentUsd }: Cap): number => roundUsd(limitUsd - spentUsd);

export const runCapOf = (run: CappedRun): number | undefined => (run.byCalls ? run.heldUsd : run.maxRunUsd);

/** What a job may spend in a day by itself. */
export const ownDailyUsd = (workspace: Workspace, job: string): number | undefined =>
  settingsOf(workspace, job).dailyUsd ?? agentJob(workspace, job)?.dailyUsd;

export function hasMoneyLimit(workspace: Workspace, job: string): boolean {
  const { dailyUsd, monthlyUsd } = workspace.config.budget ?? {};
  return (dailyUsd ?? monthlyUsd ?? settingsOf(workspace, job).maxRunUsd ?? ownDailyUsd(workspace, job)) !== undefined;
}

export function spenderOf(store: Store, job: string, run: OpenRun | undefined): Spender {
  const runs: (CappedRun & { parent?: string })[] = run ? [run] : [];
  for (const { parent } of runs) {
    const outer = parent === undefined ? undefined : launchById(store, parent);
    // One that has finished still caps what it left running.
    if (outer && outer.type !== 'run.claimed' && !runs.some((each) => each.run === outer.run)) runs.push(outer);
  }
  return { job, runs };
}

const sum = (amounts: readonly (number | undefined)[]): number => amounts.reduce<number>((a, b) => a + (b ?? 0), 0);
const heldBy = (calls: readonly CallStarted[]): number => sum(calls.map(({ heldUsd }) => heldUsd));
const isOf = (run: string) => (call: CallStarted) => call.run === run || call.within?.includes(run);

/** `unspentUsd` is what is left of a run's hold, and `idleUsd` the part of that which no open call holds either. */
type Reservation = { run: string; unspentUsd: number; idleUsd: number };

function reservations(store: Store, calls: readonly CallStarted[]): Reservation[] {
  return openRuns(store).flatMap(({ run, heldUsd }) => {
    if (!heldUsd) return [];
    const unspentUsd = Math.max(0, heldUsd - settledByRun(store, run));
    return { run, unspentUsd, idleUsd: Math.max(0, unspentUsd - heldBy(calls.filter(isOf(run)))) };
  });
}

const startedIn = (calls: readonly CallStarted[], { start, end }: Span): CallStarted[] =>
  calls.filter(({ startedAt }) => Date.parse(startedAt) >= start && Date.parse(startedAt) < end);

/** What running jobs and their open calls hold of a span's budget. */
export function heldDuring(store: Store, span: Span): number {
  const calls = openCalls(store);
  return roundUsd(heldBy(startedIn(calls, span)) + sum(reservations(store, calls).map(({ idleUsd }) => idleUsd)));
}

export function capsOf(store: Store, { job, runs }: Spender, now: number): Cap[] {
  const { budget: { dailyUsd, monthlyUsd } = {}, timezone } = store.config;
  const [calls, day, ownUsd] = [openCalls(store), dayOf(now, timezone), ownDailyUsd(store, job)];
  const reserved = (dailyUsd ?? monthlyUsd) === undefined ? [] : reservations(store, calls);
  const total = (isOwn: boolean, key: 'unspentUsd' | 'idleUsd'): number =>
    sum(reserved.map((each) => (runs.some(({ run }) => run === each.run) === isOwn ? each[key] : 0)));

  function shared(setting: Cap['setting'], limitUsd: number, span: Span): Cap {
    const spentUsd = settledDuring(store, span);
    const [left, open] = [limitUsd - spentUsd, heldBy(startedIn(calls, span))];
    // When more is promised than is left, runs would wait on each other for ever. So a run's own hold comes first.
    const others = (key: 'unspentUsd' | 'idleUsd', room: number): number =>
      total(true, key) > 0 ? Math.max(0, Math.min(total(false, key), room - total(true, key))) : total(false, key);
    const freeUsd = roundUsd(left - open - others('idleUsd', left - open));
    return { setting, limitUsd, spentUsd, reservedUsd: roundUsd(others('unspentUsd', left)), freeUsd };
  }

  function own(setting: Cap['setting'], limitUsd: number, spentUsd: number, open: readonly CallStarted[]): Cap {
    return { setting, limitUsd, spentUsd, reservedUsd: 0, freeUsd: roundUsd(limitUsd - spentUsd - heldBy(open)) };
  }

  const ofJob = startedIn(calls, day).filter((call) => call.job === job);
  return [
    ...runs.flatMap((run) => {
      const limitUsd = runCapOf(run);
      if (limitUsd === undefined) return [];
      const cap = own('maxRunUsd', limitUsd, settledByRun(store, run.run), calls.filter(isOf(run.run)));
      return run.job === job ? cap : { ...cap, of: run.job };
    }),
    ...(monthlyUsd === undefined ? [] : [shared('budget.monthlyUsd', monthlyUsd, monthOf(now, timezone))]),
    ...(dailyUsd === undefined ? [] : [shared('budget.dailyUsd', dailyUsd, day)]),
    ...(ownUsd === undefined ? [] : [own('dailyUsd', ownUsd, settledByJob(store, job, day), ofJob)]),
  ];
}

export const tightest = (caps: readonly Cap[]): Cap | undefined => caps.toSorted((a, b) => leftOf(a) - leftOf(b))[0];

/** `its maxRunUsd, $0.50`. */
export function capName({ setting, of, limitUsd }: Cap): string {
  const names = { maxRunUsd: of ? `the maxRunUsd of ${of}` : 'its maxRunUsd', dailyUsd: 'its own dailyUsd' };
  return `${names[setting as keyof typeof names] ?? setting}, ${usd(limitUsd)}`;
}
