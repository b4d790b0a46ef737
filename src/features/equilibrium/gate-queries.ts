// What an equilibrium gate falls back on when the last snapshot says nothing.
import type { Queries } from '../../ledger/tables.ts';
import type { Details } from './ledger.ts';

/** What a dimension's source said when it was last read, and when that was. A read that failed does not count. */
export function lastReading(
  index: Queries,
  dimension: string,
  now: number,
): { at: number; details: Details } | undefined {
  const sql = `SELECT at, each.value -> 'details' AS details FROM equilibrium_lines, json_each(line, '$.dimensions') each
               WHERE topic = 'equilibrium' AND subject = '' AND at <= ? AND each.value ->> 'dimension' = ?
                 AND each.value ->> '$.details.unknown' IS NOT 'unreadable'
               ORDER BY at DESC, seq DESC LIMIT 1`;
  const row = index.get<{ at: number; details: string }>(sql, now, dimension);
  return row && { at: row.at, details: JSON.parse(row.details) };
}
