// A job that the budget refused is in trouble until it starts. An operator who has given it the money need not wait.
import { iso } from '../../base/clock.ts';
import { statOf } from '../../base/files.ts';
import { configPath } from '../../config/workspace.ts';
import { askGate } from '../jobs/gate.ts';
import type { Store } from '../workspace/store.ts';
import type { Activities } from './activity.ts';

/** Puts each refusal from before the config's last edit to the gate again. Money that came by itself ends none. */
export function withRefusalsAskedAgain(store: Store, { keys, of }: Activities): Activities {
  const [now, editedAt] = [store.now(), statOf(configPath(store))?.mtimeMs ?? 0];
  return {
    keys,
    of(key) {
      const activity = of(key);
      const { refusal, skip } = activity;
      if (!refusal || editedAt <= Date.parse(refusal.ts) || editedAt > now) return activity;
      const { overBudget } = askGate(store, key);
      if (overBudget) return { ...activity, refusal: { ...refusal, reason: overBudget.reason } };
      // Only the first of a day's refusals is on record, so every slot up to now stays excused.
      return { ...activity, refusal: undefined, skip: skip?.skip === 'budget' ? { ...skip, until: iso(now) } : skip };
    },
  };
}
