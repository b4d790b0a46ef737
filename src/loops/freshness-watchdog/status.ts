// The watchdog's view of the workspace for a person. It calls no host: their jobs are as they were last read.

import { waitingActions } from '../../actions/pending.ts';
import { type SchedulerState, schedulerState } from '../../adapters/crontab/state.ts';
import type { HostJob } from '../../adapters/host.ts';
import { openAlertBook } from '../../alerts/book.ts';
import type { AlertKind } from '../../alerts/events.ts';
import { type Alert, openAlerts } from '../../alerts/state.ts';
import { type UncountedJob, uncountedJobs } from '../../runs/blind-spots.ts';
import { type DaySpend, spendToday } from '../../runs/budget.ts';
import { lastReadHostJobs } from '../../runs/host-archive.ts';
import { declaredLimit, limitsOf } from '../../runs/limits.ts';
import { reapOrphans } from '../../runs/orphans.ts';
import { iso } from '../../store/clock.ts';
import { readText } from '../../store/files.ts';
import { allPauses, type Pause } from '../../store/kill-switch.ts';
import type { Action } from '../../store/ledgers/actions.ts';
import { lastSuccess, totalsByJob } from '../../store/ledgers/run-queries.ts';

import type { Store } from '../../store/store.ts';
import { indexedActivity, KEPT, type Outcome } from './activity.ts';
import { dueAt } from './due.ts';
import type { Trouble } from './health.ts';
import type { Member, Off } from './roll.ts';
import { lastTickFile } from './surroundings.ts';
import { survey } from './survey.ts';

export type JobStatus = {
  job: string;
  host: string | null;
  jobId: string | null;
  /** Oldest first. */
  recent: Outcome[];
  runs: number;
  failures: number;
  running: boolean;
  lastRunAt: string | null;
  lastSuccessAt: string | null;
  lastDurationMs: number | null;
  nextRunAt: string | null;
  timeoutSeconds: number | null;
  tuned: boolean;
  off: Off | null;
  problems: AlertKind[];
  /** Its last run met a limit of money. */
  capped: boolean;
  uncounted: boolean;
};

export type Status = {
  home: string;
  at: string;
  jobs: JobStatus[];
  spend: DaySpend;
  /** The jobs whose cost `spend` is known to miss. */
  uncounted: UncountedJob[];
  pending: Action[];
  alerts: Alert[];
  /** What is wrong with the jobs just now, whether or not the watchdog has raised it yet. */
  troubles: Trouble[];
  deliveryError: string | null;
  pauses: Pause[];
  scheduler: SchedulerState;
  watchdogAt: string | null;
  configProblem: string | null;
};

/** Give this a dry-run store: it shows dead runs as dead without recording them. Host jobs `justRead` are judged now. */
export async function statusOf(store: Store, activitiesOf = indexedActivity, justRead?: HostJob[]): Promise<Status> {
  reapOrphans(store);
  const now = store.now();
  const { state } = await openAlertBook(store);
  const alerts = openAlerts(state);
  const { members, troubles, hostSilent } = survey(
    store,
    activitiesOf(store),
    state,
    justRead ?? lastReadHostJobs(store),
  );
  const [totals, uncounted] = [totalsByJob(store), uncountedJobs(store)];
  const hostIsDown = justRead ? hostSilent : alerts.some(({ kind }) => kind === 'host-down');

  function statusOfJob(member: Member): JobStatus {
    const { key, name, onHost, activity, off, rhythm } = member;
    const { runs = 0, errors = 0, timeouts = 0 } = totals.get(key) ?? {};
    const timeoutSeconds = (onHost ?? limitsOf(store, key)).timeoutSeconds;
    const last = activity.starts.at(-1);
    const isRunnable = typeof rhythm === 'object' && (!off || off === 'unwatched');
    // The next slot that the gate would let through, whatever has been missed.
    const next = isRunnable
      ? dueAt({ ...member, since: 'everyMs' in rhythm ? member.since : now }, activity)
      : undefined;
    return {
      job: name,
      host: onHost?.host ?? null,
      jobId: onHost?.jobId ?? null,
      recent: activity.outcomes.slice(-KEPT.outcomes),
      runs,
      failures: errors + timeouts,
      running: member.running !== undefined,
      lastRunAt: last === undefined ? null : iso(last),
      lastSuccessAt: (activity.last?.status === 'ok' ? activity.last : lastSuccess(store, key))?.startedAt ?? null,
      lastDurationMs: activity.last?.durationMs ?? null,
      nextRunAt: next === undefined || next < now ? null : iso(next),
      timeoutSeconds,
      tuned: !onHost && timeoutSeconds !== declaredLimit(store, key, 'timeoutSeconds'),
      off: off ?? null,
      // What we hold of a host is as old as the last tick, so the watchdog's verdict stands for its jobs.
      problems:
        onHost && !off && hostIsDown
          ? ['host-down']
          : (onHost && !justRead ? alerts : troubles).filter(({ subject }) => subject === key).map(({ kind }) => kind),
      capped: activity.last?.cause === 'budget',
      uncounted: uncounted.some(({ job }) => job === key),
    };
  }

  return {
    home: store.home,
    at: iso(now),
    jobs: members.map(statusOfJob),
    spend: spendToday(store),
    uncounted,
    pending: waitingActions(store),
    alerts,
    troubles: troubles.filter(({ subject, kind }) => justRead || !(subject.includes(':') || kind === 'host-down')),
    deliveryError: state.deliveryError ?? null,
    pauses: allPauses(store),
    scheduler: await schedulerState(store),
    watchdogAt: readText(lastTickFile(store))?.trim() ?? null,
    configProblem: store.configProblem ?? null,
  };
}
