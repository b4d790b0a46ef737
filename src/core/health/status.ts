// The watchdog's view of the workspace for a person. It calls no host: their jobs are as they were last read.

import type { HostJob } from '../../adapters/hosts/host.ts';
import { installCommand, type SchedulerState, schedulerState } from '../../adapters/schedulers/crontab/state.ts';
import { DAY, HOUR, iso, MINUTE, SECOND } from '../../base/clock.ts';
import { readText } from '../../base/files.ts';
import { hostRefOf, jobKey } from '../../base/job-name.ts';
import { declaredJob } from '../../config/workspace.ts';
import { percentOf, type Standing, standings } from '../accounts/quota.ts';
import type { Action } from '../actions/ledger.ts';
import { waitingActions } from '../actions/queries.ts';
import { actionJson } from '../actions/wording.ts';
import { openAlertBook } from '../alerts/book.ts';
import { type Alert, alertJson, openAlerts } from '../alerts/state.ts';
import { lastHostReading } from '../jobs/host-archive.ts';
import { declaredLimit, limitsOf } from '../jobs/limits.ts';
import { type UncountedJob, uncountedJobs } from '../money/blind-spots.ts';
import { type DaySpend, spendToday } from '../money/budget.ts';
import { reapOrphans } from '../runs/orphans.ts';
import { lastSuccess, totalsByJob } from '../runs/queries.ts';
import { allPauses, type Pause } from '../workspace/kill-switch.ts';
import type { Store } from '../workspace/store.ts';
import { indexedActivity, KEPT, type PastRun } from './activity.ts';
import { dueAt } from './due.ts';
import { type Health, type JobHealth, jobHealth, type Trouble } from './health.ts';
import { isAboutHost, WATCHDOG_SILENT_MS } from './host-survey.ts';
import { withRefusalsWeighedAgain } from './refusals.ts';
import { fellShort } from './results.ts';
import type { Judged } from './roll.ts';
import { lastTickFile } from './surroundings.ts';
import { survey } from './survey.ts';

export type JobStatus = JobHealth & {
  /** Oldest first. */
  recent: PastRun[];
  runs: number;
  failures: number;
  running: boolean;
  /** In a fleet: the machine of its latest run. */
  machine?: string;
  lastRunAt: string | null;
  lastSuccessAt: string | null;
  lastDurationMs: number | null;
  nextRunAt: string | null;
  timeoutSeconds: number | null;
  tuned: boolean;
  /** Its last run met a limit of money. */
  capped: boolean;
  uncounted: boolean;
  /** What went wrong in its last run besides. */
  warnings: string[];
};

export type QuotaStatus = Pick<Standing, 'account' | 'state' | 'resetsAt' | 'readAt'> & {
  window: string;
  usedPercent: number | null;
};

export const keyOfJob = ({ job, host, jobId }: JobStatus): string =>
  jobKey({ job, host: host ?? undefined, jobId: jobId ?? undefined });

export type Status = {
  home: string;
  at: string;
  jobs: JobStatus[];
  spend: DaySpend;
  /** The subscriptions' windows of which there is a reading that still holds. */
  quotas: QuotaStatus[];
  /** The jobs whose cost `spend` is known to miss. */
  uncounted: UncountedJob[];
  pending: Action[];
  alerts: Alert[];
  /** What is wrong with the jobs just now, whether or not the watchdog has raised it yet. */
  troubles: Trouble[];
  /** Why the host's jobs may not all be here, or not as they are now. It is absent when there is no host. */
  hostProblem?: string | null;
  deliveryError: string | null;
  pauses: Pause[];
  scheduler: SchedulerState;
  watchdogAt: string | null;
  configProblem: string | null;
  /** It is absent outside a fleet. */
  fleet?: { machine: string; machines: string[]; problems: string[] };
};

function quotaStatus(standing: Standing): QuotaStatus {
  const { account, name, state, resetsAt, readAt, used, spent } = standing;
  return {
    account,
    window: name,
    state,
    usedPercent: (used ?? spent) === undefined ? null : percentOf(standing),
    resetsAt,
    readAt,
  };
}

async function judgeJobs(store: Store, activitiesOf: typeof indexedActivity, justRead?: HostJob[]) {
  reapOrphans(store);
  const now = store.now();
  const { state } = await openAlertBook(store);
  const reading = justRead ? { jobs: justRead, readAt: now, unreadable: [], fromFiles: true } : lastHostReading(store);
  return {
    now,
    state,
    reading,
    ...survey(store, withRefusalsWeighedAgain(store, activitiesOf(store)), state, reading),
  };
}

/** Give this a dry-run store: it shows dead runs as dead without recording them. Host jobs `justRead` are judged now. */
export async function statusOf(store: Store, activitiesOf = indexedActivity, justRead?: HostJob[]): Promise<Status> {
  const { now, state, reading, members, troubles } = await judgeJobs(store, activitiesOf, justRead);
  const [totals, uncounted] = [totalsByJob(store), uncountedJobs(store)];

  function statusOfJob(member: Judged): JobStatus {
    const { key, onHost, activity, rhythm } = member;
    const standing = jobHealth(member, state, now);
    const { runs = 0, errors = 0, timeouts = 0 } = totals.get(key) ?? {};
    const timeoutSeconds = (onHost ?? limitsOf(store, key)).timeoutSeconds;
    const last = activity.starts.at(-1);
    const isRunnable = typeof rhythm === 'object' && !member.stopped && (standing.off ?? 'unwatched') === 'unwatched';
    // The next slot that the gate would let through, whatever has been missed.
    const next = isRunnable
      ? dueAt({ ...member, since: 'everyMs' in rhythm ? member.since : now }, activity)
      : undefined;
    return {
      ...standing,
      recent: activity.outcomes.slice(-KEPT.outcomes),
      runs,
      failures: errors + timeouts,
      running: member.running !== undefined,
      machine: last === undefined ? undefined : ((activity.open ?? activity.last)?.machine ?? store.fleet?.machine),
      lastRunAt: last === undefined ? null : iso(last),
      lastSuccessAt: (activity.last?.status === 'ok' ? activity.last : lastSuccess(store, key))?.startedAt ?? null,
      lastDurationMs: activity.last?.durationMs ?? null,
      nextRunAt: next === undefined || next < now ? null : iso(next),
      timeoutSeconds,
      tuned: !onHost && timeoutSeconds !== declaredLimit(store, key, 'timeoutSeconds'),
      capped: activity.last?.cause === 'budget',
      uncounted: uncounted.some(({ job }) => job === key),
      warnings: activity.last?.warnings ?? [],
    };
  }

  return {
    home: store.home,
    at: iso(now),
    jobs: members.map(statusOfJob),
    spend: spendToday(store),
    quotas: standings(store)
      .map(quotaStatus)
      .sort((a, b) => a.account.localeCompare(b.account) || a.window.localeCompare(b.window)),
    uncounted,
    pending: waitingActions(store),
    alerts: openAlerts(state),
    troubles,
    hostProblem: reading ? (troubles.find(isAboutHost)?.message ?? null) : undefined,
    deliveryError: state.deliveryError ?? null,
    pauses: allPauses(store),
    scheduler: await schedulerState(store),
    watchdogAt: readText(lastTickFile(store))?.trim() ?? null,
    configProblem: store.configProblem ?? null,
    fleet: store.fleet && {
      machine: store.fleet.machine,
      machines: store.fleet.machines(),
      problems: [...store.fleet.outages(store), ...store.fleet.disagreements(store)].map(({ message }) => message),
    },
  };
}

/** A store and its activity without the jobs that have no bearing on one. They would be most of the cost. */
function narrowedTo(store: Store, key: string): [Store, typeof indexedActivity] {
  const declared = store.config.jobs ?? {};
  // Its verdict rests on those of the jobs that it runs after, and a host's job on the entry that names it.
  const needed = new Set(
    hostRefOf(key) ? [key, ...(lastHostReading(store)?.jobs ?? []).flatMap(({ job, jobId }) => [job, jobId])] : [key],
  );
  for (const name of needed) for (const other of declaredJob(store, name)?.after ?? []) needed.add(other);
  const jobs = Object.fromEntries(Object.entries(declared).filter(([name]) => needed.has(name)));
  const { keys, of } = indexedActivity(store);
  return [
    { ...store, config: { ...store.config, jobs } },
    () => ({ keys: keys.filter((each) => needed.has(each)), of }),
  ];
}

/** A status of which only what concerns one job can be believed. */
export const statusOfOne = (store: Store, key: string): Promise<Status> => statusOf(...narrowedTo(store, key));

/** One job's part of that, without asking the scheduler or adding up the day's spend. */
export async function healthOfOne(store: Store, key: string): Promise<JobHealth | undefined> {
  const { now, state, members } = await judgeJobs(...narrowedTo(store, key));
  const member = members.find((each) => each.key === key);
  return member && jobHealth(member, state, now);
}

/** What a job's run has just given cause to alert about. Whether it is late is left to the watchdog. */
export async function troublesOfRun(store: Store, key: string): Promise<Trouble[]> {
  const { troubles } = await judgeJobs(...narrowedTo(store, key));
  return troubles.filter(({ subject, kind }) => subject === key && (kind === 'failing' || kind === 'stuck'));
}

export const statusJson = (status: Status): object => ({
  ...status,
  pending: status.pending.map((action) => actionJson(action, action.state)),
  alerts: status.alerts.map(alertJson),
});

// What in a status needs a look, in the terminal and the browser alike.

export function briefConcern(ms: number): string {
  const [size, unit] =
    ms >= 2 * DAY ? [DAY, 'd'] : ms >= 2 * HOUR ? [HOUR, 'h'] : ms >= MINUTE ? [MINUTE, 'm'] : [SECOND, 's'];
  return `${Math.max(0, Math.round(ms / size))}${unit}`;
}

export const isUnwell = ({ health }: JobHealth): boolean => health !== 'well';

export const lastFellShort = ({ off, recent }: JobStatus): boolean => !off && fellShort(recent.at(-1) ?? 'ok');

/** The lower, the sooner a job is listed. */
export function rankConcern(job: JobStatus): number {
  const { health, uncounted, running, off } = job;
  return [health === 'trouble', health === 'unknown', lastFellShort(job), uncounted, running, !off, true].indexOf(true);
}

/** `2 in trouble, 1 unknown`, or nothing when all are well. */
export function unwellText(jobs: readonly JobHealth[]): string {
  const said = (health: Health, words: string): string[] => {
    const { length } = jobs.filter((job) => job.health === health);
    return length > 0 ? [`${length} ${words}`] : [];
  };
  return [...said('trouble', 'in trouble'), ...said('unknown', 'unknown')].join(', ');
}

/** The verdict in a word or two, for a job that is not well. */
export const problemWords = ({ health, problems }: JobHealth): string[] =>
  health === 'unknown' ? [health] : problems.map((kind) => (kind === 'budget' ? 'over-budget' : kind));

/** What is so besides, and changes nothing of the verdict. */
export const besides = ({ off, acknowledged, blockedByBudget, waitsUntil, problems }: JobHealth): string[] =>
  [
    off,
    waitsUntil && 'waits-for-quota',
    blockedByBudget && !problems.includes('budget') && 'over-budget',
    acknowledged && 'acknowledged',
  ].filter((fact): fact is string => typeof fact === 'string');

export function warnings(status: Status, now: number): string[] {
  const { pauses, watchdogAt, scheduler, configProblem, deliveryError } = status;
  const silence = watchdogAt === null ? undefined : now - Date.parse(watchdogAt);
  return [
    pauses.some(({ job }) => !job) && 'Everything is paused. To lift that: loopkeeper resume',
    configProblem && 'The config has a mistake; jobs run on the last good one.',
    scheduler === 'missing' && `Our cron block or timers have gone. Run: ${installCommand(status)}`,
    scheduler === 'stale' && `The installed schedule is out of date. Run: ${installCommand(status)}`,
    scheduler === 'unreadable' && 'The installed schedule cannot be read. Run: loopkeeper doctor',
    silence === undefined &&
      scheduler === 'never-installed' &&
      'No watchdog has run yet. Run: loopkeeper crontab --install',
    silence !== undefined &&
      silence > WATCHDOG_SILENT_MS &&
      `The watchdog last ran ${briefConcern(silence)} ago. Run: loopkeeper doctor`,
    deliveryError && `Alerts are not getting through: ${deliveryError}`,
    ...(status.fleet?.problems ?? []),
  ].filter((warning) => typeof warning === 'string');
}
