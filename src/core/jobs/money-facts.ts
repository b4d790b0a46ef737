// What the limits of money go by when a job asks to start.
import { type Hold, holdFor, whySpendIsUnknown } from '../money/budget.ts';
import { budgetsOf, type Cap, capsOf, isUsedUp, ownDailyUsd, spenderOf } from '../money/caps.ts';
import type { RunSkipped } from '../runs/events.ts';
import type { OpenRun } from '../runs/queries.ts';
import type { Store } from '../workspace/store.ts';
import { limitsOf } from './limits.ts';

export type MoneyFacts = {
  hold: Hold;
  caps: readonly Cap[];
  /** Those of `caps` whose remainder is of no use to the job. */
  usedUp: readonly Cap[];
  /** Why the caps cannot be trusted, if they cannot. */
  spendUnknown?: string;
};

/** In the day and the month of `at`. What is kept for an `outer` run that wraps the job is kept for the job too. */
export function moneyFacts(store: Store, job: string, at: number, outer?: OpenRun, mayPay = false): MoneyFacts {
  const caps = capsOf(store, spenderOf(store, job, outer), at).filter(({ setting }) => setting !== 'maxRunUsd');
  const hold = holdFor(store, job, caps);
  return {
    hold,
    caps,
    usedUp: caps.filter((cap) => isUsedUp(store, job, cap, at)),
    spendUnknown: hold.billing === 'api' || mayPay ? whySpendIsUnknown(store, job) : undefined,
  };
}

export const moneyLimitsOf = (store: Store, job: string): NonNullable<RunSkipped['moneyLimits']> => ({
  ...budgetsOf(store),
  ownDailyUsd: ownDailyUsd(store, job),
  maxRunUsd: limitsOf(store, job).maxRunUsd,
});

/** From those that a skip was under, if it says. */
export const moneyLimitsDiffer = (store: Store, job: string, { moneyLimits }: RunSkipped): boolean =>
  moneyLimits !== undefined && JSON.stringify(moneyLimits) !== JSON.stringify(moneyLimitsOf(store, job));
