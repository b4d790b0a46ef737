// The overview, the spend and every job's page as one file, to mail or keep.
import fs from 'node:fs';
import type { HostJob } from '../../adapters/hosts/host.ts';
import { openClawFiles } from '../../adapters/hosts/openclaw/files.ts';
import { wallMinute } from '../../base/clock.ts';
import { resolvePath } from '../../base/files.ts';
import { jobKey } from '../../base/job-name.ts';
import { configPath, statePath } from '../../config/workspace.ts';
import { withActions } from '../../core/actions/kinds/kinds.ts';
import { keyOfJob, statusOf } from '../../core/health/status.ts';
import { lastReadHostJobs, syncHost } from '../../core/jobs/host-archive.ts';
import { finishedRuns, startOf } from '../../core/runs/queries.ts';
import { openAsOf } from '../../core/workspace/salvage.ts';
import type { Store } from '../../core/workspace/store.ts';
import { html, section, verbatim } from '../../kit/pages/blocks.ts';
import { fileDocument, readAsset } from '../../kit/pages/layout.ts';
import { viewOf } from '../../kit/pages/view.ts';
import { jobPage, USUAL } from './job.ts';
import { formerJobs, overviewPage } from './overview.ts';
import { jobByKey } from './queries.ts';
import { spendPage, USUAL_SPAN } from './spend.ts';
import { inOrder } from './standing.ts';

/** A host tells how its jobs stand when it is read. For a report of an earlier time, what came later is taken out. */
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
const hostJobsAsOf = (store: Store, jobs: readonly HostJob[]): HostJob[] =>
  jobs
    .filter((job) => (job.scheduledAt ?? 0) <= store.now() || finishedRuns(store, jobKey(job), 1).length > 0)
    .map((job) => jobAsOf(job, store.now()));

type HtmlReport = { html: string; jobs: number };

/** All of its runs, since the folder may be another installation's, and older than what the workspace has archived. */
function readFolder(store: Store, dir: string): Promise<HostJob[]> {
  const host = openClawFiles(resolvePath(dir, store.cwd, store.env), store.warn);
  const runs = async () => (await host.runs(0)).filter((run) => startOf(run) <= store.now());
  return syncHost(store, { ...host, runs });
}

/** Give this a dry-run store, which keeps what it reads from an OpenClaw folder in memory. */
export async function htmlReport(
  given: Store,
  { openclaw, at }: { openclaw?: string; at?: string },
  damage?: string,
): Promise<HtmlReport> {
  const isPast = at !== undefined && given.now() < given.realNow();
  const store = await withActions(isPast ? await openAsOf(given) : given);
  const read = openclaw === undefined ? undefined : await readFolder(store, openclaw);
  const listed = read ?? lastReadHostJobs(store);
  const hostJobs = listed && isPast ? hostJobsAsOf(store, listed) : listed;
  // The watchdog's verdict on a host's jobs is today's, so for an earlier time they are judged afresh.
  const found = await statusOf(store, undefined, read || isPast ? hostJobs : undefined);
  const view = viewOf(store, 'file');
  // Alerts are kept outside the index.
  const status = { ...found, alerts: found.alerts.filter(({ raisedAt }) => !isPast || raisedAt <= view.now) };
  const present = inOrder(status.jobs).flatMap((job) => jobByKey(store, keyOfJob(job), hostJobs) ?? []);
  const jobs = [...present, ...formerJobs(store, status)];
  // With no workspace, there is no setup of ours to find fault with. Of an earlier time's, there is no record.
  const hasWorkspace = [configPath(store), statePath(store)].some((file) => fs.existsSync(file));
  const spend = spendPage(store, view, USUAL_SPAN);
  const body = [
    damage && section('damage', 'A ledger is damaged', verbatim(damage)),
    overviewPage(store, view, status, hasWorkspace && !isPast ? 'workspace' : 'jobs').body,
    hasWorkspace && !spend.isEmpty && html`<article class="job">${spend.body}</article>`,
    jobs.map(
      (job) =>
        html`<article class="job">${jobPage(store, view, job, status, USUAL).body}<p><a href="#jobs">↑ All jobs</a></p></article>`,
    ),
  ];
  const title = `Report of ${wallMinute(view.now, view.zone)}`;
  return { html: fileDocument(title, readAsset('pages.css'), body).toString(), jobs: jobs.length };
}
