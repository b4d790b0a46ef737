import { type EquilibriumEvent, equilibriumLedger } from '../store/ledgers/equilibrium.ts';
import { makeDatabasePrivate, makePrivate } from '../store/private-files.ts';
import type { Store } from '../store/store.ts';
import { statePath } from '../store/workspace.ts';

/** The one way into the ledger. The index holds what the ledger does, so both are closed to other users first. */
export function write(store: Store, ...events: EquilibriumEvent[]): void {
  if (events.length === 0) return;
  store.transact(() => {
    if (!store.dryRun) {
      makePrivate(statePath(store, equilibriumLedger.file));
      makeDatabasePrivate(statePath(store, 'loop.db'));
    }
    store.append(equilibriumLedger, ...events);
  });
}
