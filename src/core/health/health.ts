// The one verdict on a job: a pure function of its facts and the time. Whatever shows a job's health shows this.

import { hostLabel } from '../../adapters/hosts/kinds.ts';
import { dayOf, iso, wallMinute } from '../../base/clock.ts';
import { hostRefOf } from '../../base/job-name.ts';
import type { AlertKind, Condition } from '../alerts/events.ts';
import { type AlertState, alertId } from '../alerts/state.ts';
import type { Stuck } from '../runs/events.ts';
import type { Activity } from './activity.ts';
import type { Expectation, Rhythm } from './due.ts';
import { budgetRefusal, late, outsideHours, skippedSlot, stuck, waitsForQuotaUntil } from './lateness.ts';
import { capped, failing, fellShort, idle, neverFinished } from './results.ts';
import type { Judged } from './roll.ts';

/** The operator has said that no more work is due, or the job has: an agent loop can end. */
export type Retired = 'disabled' | 'ended' | 'unwatched';

/** All that a job's health is judged from. */
export type Watched = Expectation & {
  key: string;
  name: string;
  activity: Activity;
  firstSeen: number;
  retired?: Retired;
  /** When the pause that holds it began. What was wrong by then is still wrong. */
  pausedAt?: number;
  /** The open alerts about it that no start has followed, and any that it is idle. No pause wipes these out. */
  reported?: AlertKind[];
  /** The run that is going on, and its limit. `machine` is another of the fleet's. */
  running?: { since: number; timeoutSeconds: number | null; stuck?: Stuck; machine?: string };
  /** It waits for the jobs that it runs `after`, and would keep this rhythm otherwise. */
  waiting?: { reason: string; rhythm: Rhythm; upstream: () => (Watched | undefined)[] };
  /** Time on top of the grace, for a host, which shows a run only when it has ended. */
  slackMs?: number;
  /** Having nothing to do is normal for it. */
  mayIdle?: boolean;
  /** An event or a condition starts it, so nobody knows when its next try will come. */
  byEvent?: boolean;
  /** It starts with the machine, and may be meant to run for good. */
  isService?: boolean;
  /** When these facts were read from its host. Nothing is known of what it did later. */
  readAt?: number;
  /** Its host has stopped running it, for this reason. */
  stopped?: string;
  /** Why it cannot be told whether this job works. */
  unclear?: string;
  /** Why the same goes for all of its host's jobs. */
  hostUnseen?: string;
};

/** A finding is `covered` when its cause is alerted about: a spent budget, a host that is down, the job before it. */
export type HealthFinding = Pick<Condition, 'kind' | 'message' | 'cause'> & { dueAt?: string; covered?: true };

export type Trouble = Condition & HealthFinding & { lastRunAt: string | null };

export type Health = 'well' | 'trouble' | 'unknown';

/** `troubles` is empty exactly when it is well. */
export type Verdict = { health: Health; reason: string; troubles: Trouble[] };

export function verdictOf(job: Watched, now: number): Verdict {
  const last = job.activity.starts.at(-1);
  const about = { subject: job.key, name: job.name, lastRunAt: last === undefined ? null : iso(last) };
  const verdict = (health: Health, findings: HealthFinding[]): Verdict => ({
    health,
    reason: findings.map(({ message }) => message).join(' ') || whyWell(job, now),
    troubles: findings.map((finding) => ({ ...about, ...finding })),
  });
  if (job.retired === 'disabled' || job.retired === 'unwatched') return verdict('well', []);
  const found = faultsOf(job, now).filter((finding) => finding !== undefined);
  if (found.length > 0) return verdict('trouble', found);
  const doubt = doubtAbout(job, now);
  return doubt ? verdict('unknown', [doubt]) : verdict('well', []);
}

function faultsOf(job: Watched, now: number): (HealthFinding | undefined)[] {
  const { name, stopped } = job;
  if (stopped)
    return [{ kind: 'stopped', message: `${name} was stopped by ${hostLabel(hostRefOf(job.key)?.host)}: ${stopped}` }];
  // A loop that has ended is due no more, but it may have ended by failing.
  if (job.retired === 'ended') return [failing(job, now)];
  const timing = job.running
    ? stuck(job, now)
    : (outsideHours(job, now) ?? late(job, now) ?? heldUp(job, now) ?? refused(job, now));
  return [timing, failing(job, now), idle(job, now), capped(job, now)];
}

function refused(job: Watched, now: number): HealthFinding | undefined {
  const why = budgetRefusal(job, now);
  if (why === undefined) return undefined;
  const at = Date.parse(job.activity.refusal?.ts ?? '');
  const what =
    at < dayOf(now, job.zone).start
      ? `has not run since the budget refused it at ${wallMinute(at, job.zone)}, saying`
      : 'is blocked by the budget';
  return { kind: 'budget', message: `${job.name} ${what}: ${why}`, covered: true };
}

/** Waiting is fine while the jobs before it are well. If one is not, that is the alert, unless it raises none. */
function heldUp(job: Watched, now: number): HealthFinding | undefined {
  const { name, zone, waiting } = job;
  const due = waiting && skippedSlot({ ...job, rhythm: waiting.rhythm }, now);
  if (!waiting || due === undefined) return undefined;
  const willRun = (other: Watched | undefined): boolean =>
    other !== undefined &&
    (other.retired ?? 'unwatched') === 'unwatched' &&
    verdictOf({ ...other, retired: undefined }, now).health === 'well';
  const culprits = waiting.upstream().filter((other) => !willRun(other));
  if (culprits.length === 0) return undefined;
  return {
    kind: 'blocked',
    message: `${name} is blocked: it was due at ${wallMinute(due, zone)}, and runs after ${waiting.reason}.`,
    dueAt: iso(due),
    covered: culprits.every((other) => other && !other.retired) || undefined,
  };
}

function doubtAbout(job: Watched, now: number): HealthFinding | undefined {
  const { name, unclear, hostUnseen } = job;
  if (unclear) return { kind: 'unknown', message: `${name} cannot be judged: ${unclear}.` };
  if (hostUnseen) return { kind: 'host-down', message: `${name} cannot be judged. ${hostUnseen}`, covered: true };
  return job.retired ? undefined : neverFinished(job, now);
}

const RETIRED = {
  disabled: 'It is disabled, so nothing is expected of it.',
  ended: 'It has ended, so nothing is expected of it.',
  unwatched: 'It has "watch: false", so nothing is expected of it.',
};

function whyWell(job: Watched, now: number): string {
  const { retired, zone, activity } = job;
  const { outcomes, starts } = activity;
  if (retired) return RETIRED[retired];
  const until = waitsForQuotaUntil(job, now);
  if (until !== undefined) return `It waits for its quota, until ${wallMinute(until, zone)}.`;
  if (activity.last?.resetsAt) return 'Its last run met a spent quota, which has been reset since.';
  const last = outcomes.at(-1);
  if (!last) return starts.length > 0 ? 'It has missed no start.' : 'It has not run yet, and is not late.';
  if (fellShort(last)) return `Its last run did not succeed (${last}), which is too little to go by.`;
  const failures = outcomes.filter(fellShort).length;
  const earlier = failures > 0 ? ` ${failures} of its last ${outcomes.length} did not.` : '';
  const [warning] = activity.last?.warnings ?? [];
  const ending = warning ? `, with a warning: ${warning.replace(/\.$/, '')}` : '';
  return last === 'blocked' ? 'Its last run asked a question.' : `Its last run succeeded${ending}.${earlier}`;
}

/** A job's verdict as the commands, the API and the pages give it, with the facts that stand beside it. */
export type JobHealth = {
  job: string;
  host: string | null;
  jobId: string | null;
  health: Health;
  reason: string;
  /** Empty exactly when it is well. */
  problems: AlertKind[];
  off: Retired | 'paused' | null;
  blockedByBudget: boolean;
  /** When a subscription's quota will let it start again. */
  waitsUntil: string | null;
  /** It has alerts of its own, and the operator has acknowledged them all. */
  acknowledged: boolean;
};

export function jobHealth(member: Judged, { alerts }: AlertState, now: number): JobHealth {
  const { name, onHost, retired, pausedAt, verdict } = member;
  const until = waitsForQuotaUntil(member, now);
  const raised = verdict.troubles.flatMap((trouble) => {
    const alert = alerts.get(alertId(trouble));
    const isOpen = alert && !alert.resolved;
    return isOpen ? alert.acknowledged : trouble.covered ? [] : false;
  });
  return {
    job: name,
    host: onHost?.host ?? null,
    jobId: onHost?.jobId ?? null,
    health: verdict.health,
    reason: verdict.reason,
    problems: verdict.troubles.map(({ kind }) => kind),
    off: pausedAt === undefined ? (retired ?? null) : 'paused',
    blockedByBudget: budgetRefusal(member, now) !== undefined,
    waitsUntil: until === undefined ? null : iso(until),
    acknowledged: raised.length > 0 && raised.every(Boolean),
  };
}
