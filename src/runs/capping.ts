import type { OpenRun } from '../store/ledgers/run-queries.ts';
import { runLedger } from '../store/ledgers/runs.ts';
import { cappingOf } from '../store/ledgers/spend-queries.ts';
import { nudgeAlerts } from '../store/nudge.ts';
import type { Store } from '../store/store.ts';

/** Records that a run has met a limit of money, once, and has the operator told without waiting for its end. */
export function recordCapped(store: Store, { job, run }: Pick<OpenRun, 'job' | 'run'>, reason: string): void {
  const isNews = store.transact(() => {
    if (cappingOf(store, run)) return false;
    store.append(runLedger, { type: 'run.capped', job, run, reason });
    return true;
  });
  if (isNews) nudgeAlerts(store);
}
