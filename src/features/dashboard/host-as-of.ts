// A host tells how its jobs stand when it is read. For a report of an earlier time, what came later is taken out.
import type { HostJob } from '../../adapters/hosts/host.ts';
import { jobKey } from '../../base/job-name.ts';
import { finishedRuns } from '../../core/runs/queries.ts';
import type { Store } from '../../core/workspace/store.ts';

function jobAsOf(job: HostJob, now: number): HostJob {
  const ifPast = (at: number | undefined): number | undefined => (at !== undefined && at <= now ? at : undefined);
  const { lastRunAt = 0, condition, stopped, enabled } = job;
  // These follow from its last run, so a job that the host stopped after that was still on.
  const beforeLastRun = {
    lastResult: undefined,
    notBefore: undefined,
    stopped: undefined,
    enabled: enabled || !!stopped,
  };
  return {
    ...job,
    ...(lastRunAt > now && beforeLastRun),
    lastRunAt: ifPast(job.lastRunAt),
    runningSince: ifPast(job.runningSince),
    scheduledAt: ifPast(job.scheduledAt),
    skips: job.skips?.filter(({ at }) => at <= now),
    // A later check shows that it was still being checked, and hides how that went.
    condition:
      condition && (condition.checkedAt ?? 0) > now
        ? { checkedAt: now, firedAt: ifPast(condition.firedAt), errorsInARow: undefined }
        : condition,
  };
}

/** One that was scheduled later, and had not run, was not there yet. */
export const hostJobsAsOf = (store: Store, jobs: readonly HostJob[]): HostJob[] =>
  jobs
    .filter((job) => (job.scheduledAt ?? 0) <= store.now() || finishedRuns(store, jobKey(job), 1).length > 0)
    .map((job) => jobAsOf(job, store.now()));
