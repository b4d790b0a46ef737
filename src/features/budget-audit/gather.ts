// Collects every job with its history: ours, the configured host's, and those in a folder named for this audit alone.

import type { Host } from '../../adapters/hosts/host.ts';
import { configuredHost } from '../../adapters/hosts/hosts.ts';
import { openClawFiles } from '../../adapters/hosts/openclaw/files.ts';
import type { Span } from '../../base/clock.ts';
import { jobKey } from '../../base/job-name.ts';
import { groupBy } from '../../base/lists.ts';
import { openApplyContext } from '../../core/actions/apply-context.ts';
import { deletedJob, hostedJob, hostedJobs, type Job, ownJobs } from '../../core/jobs/roster.ts';
import { recentRuns } from '../../core/runs/evidence.ts';
import { isError, type RunFinished } from '../../core/runs/ledger.ts';
import { meteredRuns, startOf, type Totals, totalsByJob } from '../../core/runs/queries.ts';
import type { Store } from '../../core/workspace/store.ts';

/** `runs` are the newest ones, oldest first. `totals` cover all that are on record. */
export type History = { job: Job; runs: RunFinished[]; totals: Totals };

export type AuditInputs = { histories: History[]; metered(span: Span): RunFinished[]; faults: string[] };

const NO_RUNS: Totals = { runs: 0, errors: 0, timeouts: 0 };

export async function gatherAuditInputs(
  store: Store,
  openClawDir: string | undefined,
  signal?: AbortSignal,
): Promise<AuditInputs> {
  const { hostJobs, faults } = await openApplyContext(store, openClawDir ? undefined : configuredHost(store, signal));
  const totals = totalsByJob(store);
  const recorded = [...ownJobs(store), ...(hostJobs ? hostedJobs(store, hostJobs) : [])].map((job) => ({
    job,
    runs: recentRuns(store, job),
    totals: totals.get(job.key) ?? NO_RUNS,
  }));
  if (!openClawDir) return { histories: recorded, metered: (span) => meteredRuns(store, span), faults };

  // The folder may be anybody's, so its runs are not archived.
  const { histories, runs } = await readAside(openClawFiles(openClawDir, store.warn), store.redact);
  return {
    histories: [...recorded, ...histories],
    metered: (span) => [
      ...meteredRuns(store, span).filter(({ host }) => !host),
      ...runs.filter((run) => startOf(run) >= span.start && startOf(run) < span.end),
    ],
    faults,
  };
}

async function readAside(host: Host, redact: Store['redact']): Promise<{ histories: History[]; runs: RunFinished[] }> {
  const jobs = new Map((await host.jobs()).map((job) => [jobKey(job), hostedJob(job)]));
  const runs = [...new Map((await host.runs(0)).map((run) => [run.run, run])).values()];
  for (const run of runs.sort((a, b) => a.startedAt.localeCompare(b.startedAt))) {
    if (!jobs.has(jobKey(run))) jobs.set(jobKey(run), deletedJob(run));
    run.error &&= redact(run.error);
  }
  const byJob = groupBy(runs, jobKey);
  const histories = [...jobs.values()].map((job) => {
    const all = byJob.get(job.key) ?? [];
    const timeouts = all.filter(({ status }) => status === 'timeout').length;
    return {
      job,
      runs: all,
      totals: { runs: all.length, errors: all.filter(isError).length, timeouts },
    };
  });
  return { histories, runs };
}
