import { nudgeAlerts } from '../alerts/nudge.ts';
import { runLedger } from '../runs/ledger.ts';
import type { OpenRun } from '../runs/queries.ts';
import type { Store } from '../workspace/store.ts';
import { cappingOf } from './queries.ts';

/** Records that a run has met a limit of money, once, and has the operator told without waiting for its end. */
export function recordCapped(store: Store, { job, run }: Pick<OpenRun, 'job' | 'run'>, reason: string): void {
  const isNews = store.transact(() => {
    if (cappingOf(store, run)) return false;
    store.append(runLedger, { type: 'run.capped', job, run, reason });
    return true;
  });
  if (isNews) nudgeAlerts(store);
}
