// The overview, the spend and every job's page as one file, to mail or keep.

import fs from 'node:fs';
import type { HostJob } from '../../adapters/hosts/host.ts';
import { openClawFiles } from '../../adapters/hosts/openclaw/files.ts';
import { wallMinute } from '../../base/clock.ts';
import { resolvePath } from '../../base/files.ts';
import { configPath, statePath } from '../../config/workspace.ts';
import { withActions } from '../../core/actions/kinds/kinds.ts';
import { statusOf } from '../../core/health/status.ts';
import { lastReadHostJobs, syncHost } from '../../core/jobs/host-archive.ts';
import { startOf } from '../../core/runs/queries.ts';
import { openAsOf } from '../../core/workspace/salvage.ts';
import type { Store } from '../../core/workspace/store.ts';
import { section, verbatim } from '../../kit/pages/blocks.ts';
import { keyOfJob } from '../../kit/pages/health.ts';
import { fileDocument } from '../../kit/pages/layout.ts';
import { html } from '../../kit/pages/markup.ts';
import { viewOf } from '../../kit/pages/view.ts';
import { readAsset } from './assets.ts';
import { hostJobsAsOf } from './host-as-of.ts';
import { jobPage, USUAL } from './job.ts';
import { jobByKey } from './one-job.ts';
import { formerJobs, overviewPage } from './overview.ts';
import { spendPage, USUAL_SPAN } from './spend.ts';
import { inOrder } from './standing.ts';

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
