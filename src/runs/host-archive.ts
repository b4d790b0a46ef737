import type { Host, HostJob } from '../adapters/host.ts';
import { HOUR } from '../store/clock.ts';
import { readText, replaceFile } from '../store/files.ts';
import { hasRun, newestHostRun, startOf } from '../store/ledgers/run-queries.ts';
import { runLedger } from '../store/ledgers/runs.ts';
import type { Store } from '../store/store.ts';
import { oneLine, tryJson } from '../store/text.ts';
import { statePath } from '../store/workspace.ts';

const BATCH = 1000;

/** Read again each time, in case the host's clock stepped back or it recorded a run late. */
const OVERLAP_MS = HOUR;

/** Reads a host's jobs and copies its new runs into our ledger, which keeps them longer than the host does. */
export async function syncHost(store: Store, host: Host): Promise<HostJob[]> {
  const jobs = await host.jobs();
  const byId = new Map<string | undefined, HostJob>(jobs.map((job) => [job.jobId, job]));
  const since = Math.min(newestHostRun(store, host.name) ?? 0, store.now()) - OVERLAP_MS;
  const fetched = new Map((await host.runs(since)).map((run) => [run.run, run]));
  // Oldest first, so that an import that is cut short leaves no gap behind the newest run on record.
  const fresh = [...fetched.values()]
    .filter(({ run }) => !hasRun(store, run))
    .sort((a, b) => startOf(a) - startOf(b))
    .map((run) => {
      const job = byId.get(run.jobId);
      // A host does not say which limit a run had. Runs are archived before each of our edits, so it was this one.
      const limits = job && { timeoutSeconds: job.timeoutSeconds };
      return { ...run, job: job?.job ?? run.job, limits, error: run.error && oneLine(store.redact(run.error), 300) };
    });
  for (let i = 0; i < fresh.length; i += BATCH) {
    store.transact(() =>
      store.append(runLedger, ...fresh.slice(i, i + BATCH).filter(({ run }) => !hasRun(store, run))),
    );
  }
  if (!store.dryRun) replaceFile(jobsCache(store), JSON.stringify(jobs));
  return jobs;
}

const jobsCache = (store: Store): string => statePath(store, 'host-jobs.json');

/** The configured host's jobs as they were last read, for what cannot wait seconds on the host. */
export function lastReadHostJobs(store: Store): HostJob[] | undefined {
  const jobs = store.config.hosts?.openclaw && tryJson(readText(jobsCache(store)) ?? '');
  return Array.isArray(jobs) ? jobs : undefined;
}
