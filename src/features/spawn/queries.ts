import type { Span } from '../../base/clock.ts';
import { jsonRows, numberFrom } from '../../ledger/rows.ts';
import type { Parameter, Queries } from '../../ledger/tables.ts';
import type { Spawn } from './ledger.ts';

function select(index: Queries, rest: string, ...parameters: Parameter[]): Spawn[] {
  return jsonRows(index, `SELECT spawn FROM spawns ${rest}`, ...parameters);
}

export const spawnById = (index: Queries, id: string): Spawn | undefined => select(index, 'WHERE id = ?', id)[0];

export const spawnOfRun = (index: Queries, run: string): Spawn | undefined => select(index, 'WHERE run = ?', run)[0];

/** Those whose end is not on record, oldest first. */
export const openSpawns = (index: Queries): Spawn[] =>
  select(index, "WHERE state IN ('queued', 'running') ORDER BY queued_at");

export const newestSpawns = (index: Queries, most: number): Spawn[] =>
  select(index, 'ORDER BY queued_at DESC LIMIT ?', most);

export const spawnsWithBranch = (index: Queries): Spawn[] => select(index, 'WHERE branch IS NOT NULL');

export function spawnsDuring(index: Queries, kind: string, { start, end }: Span): number {
  const sql = "SELECT count(*) FROM spawns WHERE kind = ? AND queued_at >= ? AND queued_at < ? AND +state != 'refused'";
  return numberFrom(index, sql, kind, start, end) ?? 0;
}

export function wasRefusedDuring(index: Queries, digest: string, why: string, { start, end }: Span): boolean {
  const sql = 'SELECT 1 FROM spawn_refusals WHERE digest = ? AND why = ? AND at >= ? AND at < ?';
  return index.get(sql, digest, why, start, end) !== undefined;
}
