// The operator's reading and setting of one domain's trust.
import { usageError } from '../../base/errors.ts';
import { didYouMean } from '../../base/suggest.ts';
import { oneLine } from '../../base/text.ts';
import { CONFIG_FILE, requireGoodConfig } from '../../config/workspace.ts';
import { requireOperator } from '../../core/actions/require-operator.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { Line } from '../../ledger/lines.ts';
import { type TrustChanged, trustLedger } from './ledger.ts';
import { latestTrust } from './queries.ts';
import { change, type Domain, domainsOf, type TrustScore, trustScoreOf, trustStanding } from './scores.ts';

function findDomain(store: Store, name: string): Domain {
  const domains = domainsOf(store);
  const found = domains.find((domain) => domain.name === name);
  if (found) return found;
  const names = domains.map((domain) => domain.name);
  throw usageError(`"${oneLine(name, 80)}" is not under trust.domains in ${CONFIG_FILE}.${didYouMean(name, names)}`);
}

/** The latest changes, oldest first. */
export function trustHistory(store: Store, name: string, most: number): TrustScore & { changes: Line<TrustChanged>[] } {
  return { ...trustScoreOf(store, findDomain(store, name)), changes: latestTrust(store, name, most).reverse() };
}

/** The way back from `block`, and the way to take trust away at once. */
export function setTrust(store: Store, name: string, score: number, reason?: string): TrustScore {
  requireGoodConfig(store);
  requireOperator(store);
  const domain = findDomain(store, name);
  if (!(score >= 0 && score <= domain.ceiling)) {
    throw usageError(`The score must be a number from 0 to ${domain.ceiling} (trust.domains.${name}.ceiling).`);
  }
  const why = `set by the operator${reason ? `: ${oneLine(store.redact(reason))}` : ''}`;
  store.transact(() => {
    const standing = trustStanding(store, domain);
    store.append(trustLedger, ...standing.owed, change(domain, standing, score, 'operator', why));
  });
  return trustScoreOf(store, domain);
}
