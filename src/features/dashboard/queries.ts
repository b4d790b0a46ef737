// What only the dashboard asks of the index.

import { horizonOf, type Span } from '../../base/clock.ts';
import type { Action } from '../../core/actions/ledger.ts';
import { actionById } from '../../core/actions/queries.ts';
import { FAILED, type Launch, type QueriesNow } from '../../core/runs/queries.ts';
import { jsonRows } from '../../ledger/rows.ts';
import type { Queries } from '../../ledger/tables.ts';

/** Newest first. The rows that are skipped are counted in the index, and not read. */
export function launchesOfJob(
  index: Queries,
  job: string,
  which: 'all' | 'failed',
  most: number,
  skip: number,
): Launch[] {
  const test = which === 'failed' ? `AND ${FAILED}` : '';
  const sql = `SELECT line FROM runs WHERE job = ? ${test} ORDER BY started_at DESC, rowid DESC LIMIT ? OFFSET ?`;
  return jsonRows(index, sql, job, most, skip);
}

/** Those that no longer wait, the last to have moved first. Repeats are left out. */
export function decidedActions(index: Queries, most: number, skip: number): Action[] {
  const sql = "SELECT id FROM actions WHERE state NOT IN ('pending', 'joined') ORDER BY seq DESC LIMIT ? OFFSET ?";
  return index.all<{ id: string }>(sql, most, skip).flatMap(({ id }) => actionById(index, id) ?? []);
}

/** For each job that has finished a run, a text that changes whenever it starts, ends, is skipped or is resumed. */
export function jobStamps(store: QueriesNow): Map<string, string> {
  const sql = `SELECT job, json_array(
                 runs,
                 (SELECT rowid || ' ' || started_at FROM runs WHERE job = t.job AND started_at <= ?
                  ORDER BY started_at DESC LIMIT 1),
                 (SELECT group_concat(id) FROM runs INDEXED BY runs_open WHERE job = t.job AND status = 'running'),
                 (SELECT group_concat(is_latest || seq) FROM skips WHERE job = t.job),
                 (SELECT max(at) FROM resumes WHERE job IN (t.job, ''))) AS stamp
               FROM totals t`;
  const rows = store.all<{ job: string; stamp: string }>(sql, horizonOf(store.now()));
  return new Map(rows.map(({ job, stamp }) => [job, stamp]));
}

export type Point = { at: number; score: number };

/** A dimension's last measured score in each stretch of `grain` milliseconds, oldest first. */
export function scoreTrend(index: Queries, dimension: string, { start, end }: Span, grain: number): Point[] {
  const sql = `SELECT max(at) AS at, score FROM equilibrium_scores WHERE dimension = ? AND at >= ? AND at < ?
               GROUP BY at / CAST(? AS INTEGER) ORDER BY 1`;
  return index.all(sql, dimension, start, end, grain);
}

/** The same for the composite. Only the snapshots that are chosen are read. */
export function compositeTrend(index: Queries, { start, end }: Span, grain: number): Point[] {
  const sql = `SELECT at, line ->> 'composite' AS score FROM equilibrium_lines WHERE score NOT NULL AND seq IN (
                 SELECT max(seq) FROM equilibrium_lines WHERE topic = 'equilibrium' AND subject = '' AND at >= ? AND at < ?
                 GROUP BY at / CAST(? AS INTEGER)) ORDER BY at`;
  return index.all(sql, start, end, grain);
}
