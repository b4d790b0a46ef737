// What only the dashboard asks of the index.
import type { HostJob } from '../../adapters/hosts/host.ts';
import { horizonOf } from '../../base/clock.ts';
import { jobKey } from '../../base/job-name.ts';
import { isBuiltin } from '../../config/features.ts';
import type { Action } from '../../core/actions/ledger.ts';
import { actionById } from '../../core/actions/queries.ts';
import { limitsOf } from '../../core/jobs/limits.ts';
import { deletedJob, hostedJob, type Job, ownJob } from '../../core/jobs/roster.ts';
import { FAILED, type Launch, newestLaunches, type QueriesNow } from '../../core/runs/queries.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { Queries } from '../../ledger/tables.ts';
import { jsonRows } from '../../ledger/tables.ts';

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

/** One of ours, one of the host's, or one of which only runs are left. */
export function jobByKey(store: Store, key: string, hostJobs: readonly HostJob[] = []): Job | undefined {
  const hosted = hostJobs.find((job) => jobKey(job) === key);
  if (hosted) return hostedJob(hosted);
  const own = ownJob(store, key);
  // A built-in loop exists before it is declared or has run.
  if (!own && isBuiltin(store, key))
    return { job: key, key, enabled: true, limits: limitsOf(store, key), untunable: undefined, builtin: true };
  return own ?? newestLaunches(store, key, 1).map(deletedJob)[0];
}
