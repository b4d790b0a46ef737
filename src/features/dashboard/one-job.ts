// Finding the job that a page is about.
import type { HostJob } from '../../adapters/hosts/host.ts';
import { jobKey } from '../../base/job-name.ts';
import { isBuiltin } from '../../config/features.ts';
import { limitsOf } from '../../core/jobs/limits.ts';
import { deletedJob, hostedJob, type Job, ownJob } from '../../core/jobs/roster.ts';
import { newestLaunches } from '../../core/runs/queries.ts';
import type { Store } from '../../core/workspace/store.ts';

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
