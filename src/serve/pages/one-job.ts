// Finding the job that a page is about.
import type { HostJob } from '../../adapters/host.ts';
import { limitsOf } from '../../runs/limits.ts';
import { deletedJob, hostedJob, type Job, ownJob } from '../../runs/roster.ts';
import { isBuiltin } from '../../store/builtin-loops.ts';
import { newestLaunches } from '../../store/ledgers/run-queries.ts';
import { jobKey } from '../../store/ledgers/runs.ts';
import type { Store } from '../../store/store.ts';

/** One of ours, one of the host's, or one of which only runs are left. */
export function jobByKey(store: Store, key: string, hostJobs: readonly HostJob[] = []): Job | undefined {
  const hosted = hostJobs.find((job) => jobKey(job) === key);
  if (hosted) return hostedJob(hosted);
  const own = ownJob(store, key);
  // A built-in loop exists before it is declared or has run.
  if (!own && isBuiltin(key))
    return { job: key, key, enabled: true, limits: limitsOf(store, key), untunable: undefined, builtin: true };
  return own ?? newestLaunches(store, key, 1).map(deletedJob)[0];
}
