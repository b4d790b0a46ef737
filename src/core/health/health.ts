// The one verdict on a job: a pure function of its facts and the time. Whatever shows a job's health shows this.

import { hostLabel } from '../../adapters/hosts/kinds.ts';
import { iso, wallMinute } from '../../base/clock.ts';
import { hostRefOf } from '../../base/job-name.ts';
import type { HealthFinding, Trouble, Watched } from './facts.ts';
import { budgetRefusal, late, outsideHours, skippedSlot, stuck } from './lateness.ts';
import { capped, failing, fellShort, idle, neverFinished } from './results.ts';

export type Health = 'well' | 'trouble' | 'unknown';

/** `troubles` is empty exactly when it is well. */
export type Verdict = { health: Health; reason: string; troubles: Trouble[] };

export function verdictOf(job: Watched, now: number): Verdict {
  const last = job.activity.starts.at(-1);
  const about = { subject: job.key, name: job.name, lastRunAt: last === undefined ? null : iso(last) };
  const verdict = (health: Health, findings: HealthFinding[]): Verdict => ({
    health,
    reason: findings.map(({ message }) => message).join(' ') || whyWell(job),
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
  return { kind: 'budget', message: `${job.name} is blocked by the budget: ${why}`, covered: true };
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

function whyWell({ retired, activity: { outcomes, starts } }: Watched): string {
  if (retired) return RETIRED[retired];
  const last = outcomes.at(-1);
  if (!last) return starts.length > 0 ? 'It has missed no start.' : 'It has not run yet, and is not late.';
  if (fellShort(last)) return `Its last run did not succeed (${last}), which is too little to go by.`;
  const failures = outcomes.filter(fellShort).length;
  const earlier = failures > 0 ? ` ${failures} of its last ${outcomes.length} did not.` : '';
  return last === 'blocked' ? 'Its last run asked a question.' : `Its last run succeeded.${earlier}`;
}
