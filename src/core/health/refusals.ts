// A job that the budget refused is in trouble until it starts. An operator who has given it the money need not wait.

import { dayOf, iso } from '../../base/clock.ts';
import { statOf } from '../../base/files.ts';
import { once } from '../../base/memo.ts';
import { configPath } from '../../config/workspace.ts';
import { budgetObjection } from '../jobs/gate-rules.ts';
import { moneyFacts, moneyLimitsDiffer } from '../jobs/money-facts.ts';
import type { Store } from '../workspace/store.ts';
import type { Activities } from './activity.ts';

/** Where a job's limits have changed, its refusal is weighed again: by those, and by the spend of the day that it was on. */
export function withRefusalsWeighedAgain(store: Store, { keys, of }: Activities): Activities {
  const [now, zone] = [store.now(), store.config.timezone];
  const editedAt = once(() => statOf(configPath(store))?.mtimeMs ?? 0);
  // A fleet's own sums are of today alone, and the copies here have the other days'.
  const then = { ...store, fleet: store.fleet && { ...store.fleet, pool: () => undefined } };
  return {
    keys,
    of(key) {
      const activity = of(key);
      const { refusal, skip } = activity;
      if (!refusal || !moneyLimitsDiffer(store, key, refusal)) return activity;
      const at = Date.parse(refusal.ts);
      const objection = budgetObjection({ ...moneyFacts(then, key, at), zone, unknownRuns: 0 });
      if (objection)
        return at < dayOf(now, zone).start ? activity : { ...activity, refusal: { ...refusal, ...objection } };
      // Only the first of some refusals is on record, so every slot up to the edit stays excused.
      const until = iso(editedAt() > at ? Math.min(editedAt(), now) : now);
      return { ...activity, refusal: undefined, skip: skip?.skip === 'budget' ? { ...skip, until } : skip };
    },
  };
}
