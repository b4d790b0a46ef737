// Reading every job's latest runs is most of what a status costs, and between two requests few jobs have a new one.
import { type Activities, type Activity, indexedActivity } from '../../loops/freshness-watchdog/activity.ts';
import { jobStamps } from '../../store/ledgers/dashboard-queries.ts';
import type { Store } from '../../store/store.ts';

/** Gives what `indexedActivity` does, and reads a job again only when the index has news of it. */
export function rememberingActivity(): (store: Store) => Activities {
  const known = new Map<string, { stamp: string; activity: Activity }>();
  return (store) => {
    const { keys, of } = indexedActivity(store);
    const stamps = jobStamps(store, [...keys, ...Object.keys(store.config.jobs ?? {})]);
    return {
      keys,
      of(key) {
        const [stamp, kept] = [stamps.get(key), known.get(key)];
        if (kept && kept.stamp === stamp) return kept.activity;
        const activity = of(key);
        if (stamp !== undefined) known.set(key, { stamp, activity });
        return activity;
      },
    };
  };
}
