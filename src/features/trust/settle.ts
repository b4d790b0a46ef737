// What time alone does to trust.
import { HOUR } from '../../base/clock.ts';
import { actionById } from '../../core/actions/queries.ts';
import type { Store } from '../../core/workspace/store.ts';
import { domainsOf } from './domains.ts';
import type { TrustChanged } from './ledger.ts';
import { trustLedger } from './ledger.ts';
import { uncredited } from './queries.ts';
import { trustLines, trustStanding } from './scores.ts';

const DEFAULT_KEPT_AFTER_HOURS = 24;

/**
 * Records the days of disuse that are owed, and credits the actions that have stood long enough. Only a limit has runs
 * to judge it by. That anything else ran without an error proves little, so the operator gets time to object first.
 */
export function settleTrust(store: Store): TrustChanged[] {
  const domains = domainsOf(store);
  if (domains.length === 0 || store.configProblem) return [];
  const until = store.now() - (store.config.trust?.keptAfterHours ?? DEFAULT_KEPT_AFTER_HOURS) * HOUR;
  return store.transact(() => {
    const lines = domains.flatMap((domain) => {
      const kept = uncredited(store, domain.name, until).flatMap((id) => actionById(store, id) ?? []);
      return kept.length > 0 ? trustLines(store, kept, 'kept') : trustStanding(store, domain).owed;
    });
    store.append(trustLedger, ...lines);
    return lines;
  });
}
