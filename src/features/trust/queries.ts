import type { Line } from '../../ledger/lines.ts';
import { jsonRows, type Parameter, type Queries } from '../../ledger/tables.ts';
import type { TrustChanged } from './ledger.ts';

function select(index: Queries, rest: string, ...parameters: Parameter[]): Line<TrustChanged>[] {
  return jsonRows(index, `SELECT line FROM trust_lines ${rest}`, ...parameters);
}

/** Newest first. */
export const latestTrust = (index: Queries, domain: string, most: number): Line<TrustChanged>[] =>
  select(index, 'WHERE domain = ? ORDER BY seq DESC LIMIT ?', domain, most);

/** Of every domain, oldest first. */
export const trustChanges = (index: Queries, { since }: { since: number }): Line<TrustChanged>[] =>
  select(index, 'WHERE at >= ? ORDER BY seq', since);

export const trustChangesOf = (index: Queries, action: string): Line<TrustChanged>[] =>
  select(index, 'WHERE action = ? ORDER BY seq', action);

/** When each of a domain's actions was carried out, or tried. */
export function usesDuring(index: Queries, domain: string, from: number, to: number): number[] {
  const sql = 'SELECT applied_at AS at FROM actions WHERE domain = ? AND applied_at >= ? AND applied_at < ?';
  return index.all<{ at: number }>(sql, domain, from, to).map(({ at }) => at);
}

/** The ids of a domain's actions of these kinds that were applied by `until`, still stand and have earned nothing. */
export function uncredited(index: Queries, domain: string, kinds: string[], until: number): string[] {
  const sql = `SELECT id FROM actions WHERE domain = ? AND applied_at <= ? AND state = 'applied'
    AND kind IN (SELECT value FROM json_each(?))
    AND NOT EXISTS (SELECT 1 FROM trust_lines WHERE action = id) ORDER BY applied_seq`;
  return index.all<{ id: string }>(sql, domain, until, JSON.stringify(kinds)).map(({ id }) => id);
}
