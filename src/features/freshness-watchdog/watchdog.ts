// One tick. Each step has a way on when the one before it fails, since this has to outlive what it watches.

import { request, resolveUrl } from '../../adapters/endpoint.ts';
import { configuredKind } from '../../adapters/hosts/kinds.ts';
import { iso } from '../../base/clock.ts';
import { messageOf } from '../../base/errors.ts';
import { replaceFile } from '../../base/files.ts';
import { hostRefOf } from '../../base/job-name.ts';
import type { Workspace } from '../../config/workspace.ts';
import { type AlertBook, openAlertBook } from '../../core/alerts/book.ts';
import { alertAbout, type Delivery } from '../../core/alerts/deliver.ts';
import { type Condition, JOB_KINDS, type Resolution } from '../../core/alerts/events.ts';
import { alteredLedgers, configNews, ledgerNews } from '../../core/alerts/news.ts';
import { timeoutMs } from '../../core/alerts/routes.ts';
import type { Alert } from '../../core/alerts/state.ts';
import { indexedActivity, scannedActivity } from '../../core/health/activity.ts';
import { type JobHealth, jobHealth } from '../../core/health/health.ts';
import { isAboutHost } from '../../core/health/host-survey.ts';
import { NOT_STARTED } from '../../core/health/lateness.ts';
import { withRefusalsWeighedAgain } from '../../core/health/refusals.ts';
import { fellShort } from '../../core/health/results.ts';
import { diskFault, lastTickFile, longPauses, staleFiles, storeFault } from '../../core/health/surroundings.ts';
import { type Survey, survey } from '../../core/health/survey.ts';
import { failedReading, lastHostReading, readHost } from '../../core/jobs/host-archive.ts';
import { nudgeListeners } from '../../core/listeners.ts';
import { endStrays, reapOrphans } from '../../core/runs/orphans.ts';
import { openRuns } from '../../core/runs/queries.ts';
import { nudgeFollowers } from '../../core/runs/remote.ts';
import { pauseOver } from '../../core/workspace/kill-switch.ts';
import { openStore } from '../../core/workspace/store.ts';

/** `problems` make the exit code 1. `notices` are for the operator's attention, and nothing is wrong. */
type Tick = { jobs: JobHealth[]; problems: Condition[]; notices: Condition[]; delivery: Delivery };

type Look = Survey & { faults: Condition[]; news: Condition[] | undefined; hostRead: boolean; wasRecalled?: boolean };

export async function watchdog(workspace: Workspace): Promise<Tick> {
  const book = await openAlertBook(workspace);
  const disk = diskFault(workspace);
  const look = await lookWithStore(workspace, book).catch((error) =>
    lookWithout(workspace, book, disk.length > 0 ? undefined : error),
  );
  const damage = book.damage ? [storeFault('alert ledger', `${book.damage}.`)] : [];
  const problems = [
    ...look.troubles,
    ...staleFiles(workspace),
    ...configNews(workspace),
    ...(workspace.fleet?.outages(workspace) ?? []),
    ...disk,
    ...look.faults,
    ...damage,
    ...alteredLedgers(workspace),
  ];
  const notices = [...(look.news ?? []), ...longPauses(workspace)];

  if (look.sightings.length > 0) book.update(() => look.sightings);
  if (look.wasRecalled && !workspace.dryRun) await workspace.fleet?.sightings.keep(workspace, book.state.seen);
  const delivery = await alertAbout(workspace, book, [...problems, ...notices], (alert) =>
    resolutionOf(workspace, look, alert),
  );
  nudgeListeners(workspace, 'tick');
  if (!workspace.dryRun) await signOfLife(workspace, delivery);
  const jobs = look.members
    .filter(({ retired }) => retired !== 'unwatched')
    .map((member) => jobHealth(member, book.state, workspace.now()));
  return { jobs, problems, notices, delivery };
}

async function lookWithStore(workspace: Workspace, book: AlertBook): Promise<Look> {
  const store = await openStore(workspace);
  // Every start needs the write lock, so it is tried even when there is nothing to write.
  store.transact(() => {});
  await store.fleet?.sync(store);
  const recalled = book.state.seen.size === 0 ? await store.fleet?.sightings.recall(store) : undefined;
  for (const [job, sighting] of recalled ?? []) book.state.seen.set(job, sighting);
  const halted = openRuns(store).filter(({ job }) => pauseOver(store, job)?.drain === false);
  await endStrays(store, halted);
  reapOrphans(store);
  nudgeFollowers(store, openRuns(store));

  // Most workspaces have no host, and its adapter takes a twentieth of a tick to load.
  const host = store.config.hosts && (await import('../../adapters/hosts/hosts.ts')).configuredHost(store);
  const faults = [...store.damage()].map(([file, error]) => storeFault(`ledger ${file}, in part`, messageOf(error)));
  const reading = host && (await readHost(store, host).catch((error) => failedReading(store, messageOf(error))));
  const look = {
    ...survey(store, withRefusalsWeighedAgain(store, indexedActivity(store)), book.state, reading),
    faults,
    news: await ledgerNews(store, book.state),
    hostRead: reading?.failure === undefined,
    wasRecalled: recalled !== undefined,
  };
  store.close();
  return look;
}

function lookWithout(workspace: Workspace, book: AlertBook, error: unknown): Look {
  const cause = `Only jobs with no limit that needs the record can start, because it cannot be used: ${messageOf(error)}`;
  const faults = error ? [storeFault('record', cause)] : [];
  const unseen = { faults, news: undefined, hostRead: false };
  try {
    // With nowhere to put the host's runs it is not asked, and stands as it was last read.
    const found = survey(workspace, scannedActivity(workspace), book.state, lastHostReading(workspace));
    return { ...found, troubles: found.troubles.filter((trouble) => !isAboutHost(trouble)), ...unseen };
  } catch {
    return { members: [], troubles: [], sightings: [], ...unseen };
  }
}

/** Whether an alert whose condition was not found has really recovered. */
function resolutionOf(workspace: Workspace, look: Look, alert: Alert): Resolution {
  const { kind, subject } = alert;
  const aboutHost = isAboutHost(alert);
  const hosted = aboutHost || hostRefOf(subject);
  const { ends } = workspace.features.alertKinds[kind];
  if (ends) return look.news || kind === 'config' ? ends : 'unknown';
  if (kind === 'paused') return 'moot';
  if (kind === 'stale-file')
    return Object.hasOwn(workspace.config.watchdog?.files ?? {}, subject) ? 'recovered' : 'moot';
  if (kind === 'store') return 'recovered';
  if (hosted && !configuredKind(workspace.config)) return 'moot';
  if (hosted ? !look.hostRead : look.members.length === 0 && !look.news) return 'unknown';
  if (aboutHost || !JOB_KINDS.includes(kind)) return 'recovered';

  // Disabling a job, changing its schedule, or its going from overdue to failing is no recovery.
  const member = look.members.find(({ key }) => key === subject);
  if (!member || member.retired) return 'moot';
  const { troubles } = member.verdict;
  if (troubles.some((trouble) => trouble.kind === kind) || member.hostUnseen) return 'unknown';
  if (troubles.length > 0) return 'moot';
  const { starts, last, resumedAt = 0 } = member.activity;
  if (NOT_STARTED.includes(kind) && (starts.at(-1) ?? 0) <= Math.max(member.since, resumedAt)) return 'moot';
  // Nor has it recovered while its last run is one that came to nothing.
  return last && fellShort(last.status) ? 'unknown' : 'recovered';
}

/** Lets something else notice when the watchdog stops, or has alerts that it cannot deliver. */
async function signOfLife(workspace: Workspace, { pending, errors }: Delivery): Promise<void> {
  try {
    replaceFile(lastTickFile(workspace), `${iso(workspace.now())}\n`);
  } catch {
    // The disk has an alert of its own.
  }
  const heartbeat = workspace.config.watchdog?.heartbeat;
  if (!heartbeat) return;
  try {
    const url = resolveUrl(workspace, heartbeat);
    if (pending > 0 && errors.length > 0) url.pathname = `${url.pathname.replace(/\/$/, '')}/fail`;
    await request(url, {}, timeoutMs(workspace));
  } catch (error) {
    workspace.warn(`watchdog.heartbeat: ${messageOf(error)}.`);
  }
}
