// What a run holds against the budget, and how the day stands.

import { modelNameFor, termsOf } from '../../adapters/models/model-terms.ts';
import { monthOf } from '../../base/clock.ts';
import { roundUsd } from '../../base/format.ts';
import { isAgent } from '../../config/features.ts';
import { MODEL } from '../../config/keys/services.ts';
import type { Billing } from '../../config/schema.ts';
import { declaredJob, thisDay, type Workspace } from '../../config/workspace.ts';
import { worstCase } from '../calls/worst-case.ts';
import { isCommandJob, settingsOf } from '../jobs/settings.ts';
import { highestRecentCost, type OpenRun, unknownRunsDuring } from '../runs/queries.ts';
import type { Store } from '../workspace/store.ts';
import { type Cap, hasMoneyLimit, heldDuring, leftOf } from './caps.ts';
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

/** A briefing, or a report and its criteria, at a likely size. */
export const TYPICAL_CALL_TOKENS = 16_000;

/** Without a maxRunUsd, a run needs the worst case of this many such calls, and takes up to twice that. */
const LEAST = { calls: 4, usd: 0.5 };

function agentHold(store: Store, job: string, caps: readonly Cap[]): Hold {
  const model = modelNameFor(store, job) ?? MODEL.defaults.name;
  const { billing } = termsOf(store, model);
  const call = worstCase(store, job, model, TYPICAL_CALL_TOKENS);
  // A local model with no price costs nothing.
  if (call === undefined) return { billing: billing === 'api' ? 'none' : billing, byCalls: true };
  const declared = declaredJob(store, job)?.maxRunUsd;
  if (declared !== undefined) return { billing, byCalls: true, heldUsd: declared };
  const usual = Math.max(LEAST.usd, Math.round(LEAST.calls * call * 10) / 10);
  // A small budget must not shut a loop out for ever.
  const least = Math.min(usual, ...caps.map(({ limitUsd }) => limitUsd));
  const most = Math.min(2 * usual, ...caps.map((cap) => leftOf(cap) - cap.reservedUsd));
  return { billing, byCalls: true, heldUsd: roundUsd(Math.max(least, most)) };
}
