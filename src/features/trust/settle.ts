// What time alone does to trust.
import { HOUR } from '../../base/clock.ts';
import { count } from '../../base/format.ts';
import { groupBy } from '../../base/lists.ts';
import { type ActionStore, kindNames, withActions } from '../../core/actions/kinds/kinds.ts';
import { actionById } from '../../core/actions/queries.ts';
import type { Chore } from '../../kit/feature.ts';
import { TRUST } from './config.ts';
import { type TrustChanged, trustLedger } from './ledger.ts';
import { uncredited } from './queries.ts';
import { trustScoreText } from './rules.ts';
import { domainsOf, trustLines, trustStanding } from './scores.ts';

/**
 * Records the days of disuse that are owed, and credits the actions that have stood long enough. Only a limit has runs
 * to judge it by. That anything else ran without an error proves little, so the operator gets time to object first.
 */
export function settleTrust(store: ActionStore): TrustChanged[] {
  const domains = domainsOf(store);
  if (domains.length === 0 || store.configProblem) return [];
  const until = store.now() - (store.config.trust?.keptAfterHours ?? TRUST.defaults.keptAfterHours) * HOUR;
  const kinds = kindNames(store).filter((kind) => !store.kinds[kind].hasProbation);
  return store.transact(() => {
    const lines = domains.flatMap((domain) => {
      const kept = uncredited(store, domain.name, kinds, until).flatMap((id) => actionById(store, id) ?? []);
      return kept.length > 0 ? trustLines(store, kept, 'kept') : trustStanding(store, domain).owed;
    });
    store.append(trustLedger, ...lines);
    return lines;
  });
}

export const updateTrust: Chore = async (store) => {
  const moves = settleTrust(await withActions(store)).filter(({ from, to }) => from !== to);
  return [...groupBy(moves, ({ domain }) => domain)].map(([domain, lines]) => {
    const kept = lines.filter(({ cause }) => cause === 'kept').length;
    const causes = [lines.find(({ cause }) => cause === 'unused')?.why, kept > 0 && count(kept, 'kept action')];
    const [from, to] = [lines[0]?.from ?? 0, lines.at(-1)?.to ?? 0].map(trustScoreText);
    return `Trust in ${domain} ${store.dryRun ? 'would go' : 'went'} from ${from} to ${to}, for ${causes.filter(Boolean).join(' and ')}.`;
  });
};
