// What only the dashboard asks of the index.

import { horizonOf } from '../../base/clock.ts';
import type { Action } from '../../core/actions/ledger.ts';
import { actionById } from '../../core/actions/queries.ts';
import { FAILED, type Launch, type QueriesNow } from '../../core/runs/queries.ts';
import { jsonRows, type Queries } from '../../ledger/tables.ts';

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
