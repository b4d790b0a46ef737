// Money: what a run holds against the day's budget, and what it is charged in the end.
import { isAgent } from '../store/agent-loops.ts';
import type { Billing } from '../store/config/schema.ts';
import { roundUsd } from '../store/format.ts';
import { callsOfRun } from '../store/ledgers/call-queries.ts';
import { highestRecentCost, type OpenRun, openRuns, realSpend } from '../store/ledgers/run-queries.ts';
import { type Charge, chargeAtHold } from '../store/ledgers/runs.ts';
import type { Store } from '../store/store.ts';
import { declaredJob, thisDay } from '../store/workspace.ts';
import { agentHold } from './agent-gate.ts';

const RECENT_COSTS = 20;

export type Hold = { billing: Billing; heldUsd?: number; byCalls?: true };

export type DaySpend = {
  dailyUsd: number | null;
  spentUsd: number;
  /** By the runs that are going on now. */
  heldUsd: number;
  /** Runs that spend real money, held nothing and reported nothing. */
  unknownRuns: number;
};

/** What a run that is paid by its calls may still spend; undefined when its money is not bounded. */
export const leftOfHold = (store: Store, { run, heldUsd, byCalls }: OpenRun): number | undefined =>
  byCalls && heldUsd !== undefined
    ? Math.max(0, roundUsd(heldUsd - (callsOfRun(store, run)?.realUsd ?? 0)))
    : undefined;

const stillHeld = (store: Store, run: OpenRun): number => leftOfHold(store, run) ?? run.heldUsd ?? 0;

/** `exceptRun` leaves out one run's hold, for a call that is paid from it. */
export function spendToday(store: Store, exceptRun?: string): DaySpend {
  const { usd, unknownRuns } = realSpend(store, thisDay(store));
  return {
    dailyUsd: store.config.budget?.dailyUsd ?? null,
    spentUsd: roundUsd(usd),
    heldUsd: roundUsd(
      openRuns(store).reduce((sum, run) => sum + (run.run === exceptRun ? 0 : stillHeld(store, run)), 0),
    ),
    unknownRuns,
  };
}

/** How a job's next run is billed, and what it holds while it runs. */
export function holdFor(store: Store, job: string, spend: DaySpend): Hold {
  if (isAgent(store, job)) return agentHold(store, job, spend);
  const { billing: declared, maxRunUsd } = declaredJob(store, job) ?? {};
  const highest = highestRecentCost(store, job, RECENT_COSTS);
  const billing = declared ?? ((maxRunUsd ?? highest) === undefined ? 'none' : 'api');
  if (billing !== 'api') return { billing };
  // One run that cost more than a day's budget must not shut its job out for ever.
  const learned = highest && Math.min(highest, store.config.budget?.dailyUsd ?? highest);
  return { billing, heldUsd: maxRunUsd ?? learned };
}

/** What a run cost, as far as it said. Unless that is `complete`, it may have spent more. */
export type Reported = { costUsd: number; complete: boolean };

export function chargeFor(store: Store, job: string, { billing, heldUsd, byCalls }: Hold, reported?: Reported): Charge {
  if (!reported) return billing === 'none' || byCalls ? {} : chargeAtHold({ billing, heldUsd });
  const usd = roundUsd(reported.costUsd);
  const actual = declaredJob(store, job)?.billing ?? 'api';
  if (actual !== 'api') return { billing: actual, imputedUsd: usd, cost: 'reported' };
  return !reported.complete && heldUsd !== undefined && heldUsd > usd
    ? chargeAtHold({ billing: actual, heldUsd })
    : { billing: actual, realUsd: usd, cost: 'reported' };
}
