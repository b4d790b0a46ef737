import type { Span } from '../../base/clock.ts';
import type { RunFinished } from '../../core/runs/ledger.ts';
import { jsonRows, type Queries } from '../../ledger/tables.ts';

/** The runs that were ok and yet did not meet their contract, oldest first. */
export function fellShortDuring(index: Queries, { start, end }: Span): RunFinished[] {
  const sql = `SELECT line FROM runs WHERE started_at >= ? AND started_at < ? AND +status = 'ok'
    AND json_array_length(line, '$.contract.unmet') > 0 ORDER BY started_at`;
  return jsonRows(index, sql, start, end);
}
