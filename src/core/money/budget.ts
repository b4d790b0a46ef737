// What a run holds against the budget, and how the day stands.

import { monthOf } from '../../base/clock.ts';
import { roundUsd } from '../../base/format.ts';
import type { Billing } from '../../config/schema.ts';
import { declaredJob, thisDay, type Workspace } from '../../config/workspace.ts';
import { isAgent } from '../../features/agent-loops/agent-loops.ts';
import { agentHold } from '../../features/agent-loops/start-conditions.ts';
import { isCommandJob, settingsOf } from '../jobs/settings.ts';
import { highestRecentCost, type OpenRun, unknownRunsDuring } from '../runs/queries.ts';
import type { Store } from '../workspace/store.ts';
import { type Cap, hasMoneyLimit, heldDuring } from './caps.ts';
import { meteredBilling, settledByRun, settledDuring } from './queries.ts';

const RECENT_COSTS = 20;

export type Hold = { billing: Billing; heldUsd?: number; byCalls?: true };

export type DaySpend = {
  dailyUsd: number | null;
  spentUsd: number;
  /** By the runs and calls that are going on now. */
  heldUsd: number;
  /** Runs that spend real money, held nothing and reported nothing. */
  unknownRuns: number;
  /** These two are null without a monthly budget. */
  monthlyUsd: number | null;
  monthSpentUsd: number | null;
};

/** What a run that is paid by its calls may still spend; undefined when its money is not bounded. */
export const leftOfHold = (store: Store, { run, heldUsd, byCalls }: OpenRun): number | undefined =>
  byCalls && heldUsd !== undefined ? Math.max(0, roundUsd(heldUsd - settledByRun(store, run))) : undefined;

export function spendToday(store: Store): DaySpend {
  const { budget: { dailyUsd = null, monthlyUsd = null } = {}, timezone } = store.config;
  const day = thisDay(store);
  return {
    dailyUsd,
    spentUsd: settledDuring(store, day),
    heldUsd: heldDuring(store, day),
    unknownRuns: unknownRunsDuring(store, day),
    monthlyUsd,
    monthSpentUsd: monthlyUsd === null ? null : settledDuring(store, monthOf(store.now(), timezone)),
  };
}

/** `isWrapped` by a metered run, whose cap has to see what this one spends. */
export function isMetered(workspace: Workspace, job: string, isWrapped = false): boolean {
  const { meter, billing = 'api' } = settingsOf(workspace, job);
  return isCommandJob(workspace, job) && (meter ?? (billing === 'api' && (isWrapped || hasMoneyLimit(workspace, job))));
}

/** How a job's next run is billed, and what it holds while it runs. A maxRunUsd from `defaults` is only a cap. */
export function holdFor(store: Store, job: string, caps: readonly Cap[]): Hold {
  if (isAgent(store, job)) return agentHold(store, job, caps);
  const { billing: declared, maxRunUsd } = declaredJob(store, job) ?? {};
  const seen = isMetered(store, job) ? meteredBilling(store, job) : undefined;
  // The meter holds each call as it comes, so a job that it sees has no need of a guess.
  const highest = seen ? undefined : highestRecentCost(store, job, RECENT_COSTS);
  const billing = declared ?? seen ?? ((maxRunUsd ?? highest) === undefined ? 'none' : 'api');
  if (billing !== 'api') return { billing };
  // One run that cost more than a limit must not shut its job out for ever.
  const limits = [...caps.map(({ limitUsd }) => limitUsd), settingsOf(store, job).maxRunUsd ?? Infinity];
  return { billing, heldUsd: maxRunUsd ?? (highest && Math.min(highest, ...limits)) };
}
