// What is wrong with one job, if anything: a pure function of what is expected of it, its activity and the time.
import type { Condition } from '../../alerts/events.ts';
import { errorShape, hasFailed, isHealthy } from '../../runs/evidence.ts';
import { DAY, HOUR, iso, MINUTE, SECOND, wallMinute } from '../../store/clock.ts';
import { count, duration } from '../../store/format.ts';
import { startOf } from '../../store/ledgers/run-queries.ts';
import { oneLine } from '../../store/text.ts';
import type { Activity } from './activity.ts';
import { dueAt, type Expectation, gapsOf, periodOf } from './due.ts';

const DEFAULT_GRACE_MINUTES = 10;

/** With no limit, a run is stuck at three times the job's longest, but never before an hour; with no history, at four. */
const STUCK = { times: 3, least: HOUR, unknown: 4 * HOUR };

/** The same for idleness, measured against the job's longest time between runs that did something. */
const IDLE = { times: 3, least: DAY, unknown: 7 * DAY };

export type Watched = Expectation & {
  key: string;
  name: string;
  activity: Activity;
  firstSeen: number;
  /** The run that is going on, and its limit. */
  running?: { since: number; timeoutSeconds: number | null };
  /** Time on top of the grace, for a host, which shows a run only when it has ended. */
  slackMs?: number;
  /** Having nothing to do is normal for it. */
  mayIdle?: boolean;
  /** It starts with the machine, and may be meant to run for good. */
  isService?: boolean;
};

export type Trouble = Condition & { dueAt?: string; lastRunAt: string | null };

export function troubleWith(job: Watched, now: number): Trouble[] {
  const last = job.activity.starts.at(-1);
  const about = { subject: job.key, name: job.name, lastRunAt: last === undefined ? null : iso(last) };
  const graceMs = (job.settings.graceMinutes ?? DEFAULT_GRACE_MINUTES) * MINUTE;
  const found = [(job.running ? stuck : late)(job, now, graceMs), failing(job, now), idle(job, now)];
  return found.flatMap((finding) => (finding ? [{ ...about, ...finding }] : []));
}

type Finding = Pick<Trouble, 'kind' | 'message' | 'cause' | 'dueAt'> | undefined;

function late(job: Watched, now: number, graceMs: number): Finding {
  const due = dueAt(job, job.activity);
  if (due === undefined || now <= due + graceMs + (job.slackMs ?? 0)) return undefined;
  const last = job.activity.starts.at(-1);
  const when = `${wallMinute(due, job.zone)} (${duration(now - due)} ago)`;
  const hint =
    job.rhythm === 'unscheduled' ? ' If it is meant to be this quiet, give it a schedule or "watch: false".' : '';
  const skip = job.activity.skip ? ` It was last skipped because ${job.activity.skip.reason}` : '';
  const [kind, message] =
    last === undefined
      ? (['never-ran', `${job.name} has never run: it was first due at ${when}.`] as const)
      : ([
          'overdue',
          `${job.name} is overdue: it was due at ${when}, and last started ${duration(now - last)} ago.`,
        ] as const);
  return { kind, message: message + skip + hint, dueAt: iso(due) };
}

function stuck({ name, running, activity, isService }: Watched, now: number, graceMs: number): Finding {
  if (!running || (isService && running.timeoutSeconds === null)) return undefined;
  const longest = Math.max(
    ...activity
      .runs()
      .filter(isHealthy)
      .map(({ durationMs }) => durationMs),
  );
  const usual = longest >= 0 ? Math.max(STUCK.least, STUCK.times * longest) : STUCK.unknown;
  const { since, timeoutSeconds: limit } = running;
  if (now - since <= (limit === null ? usual : limit * SECOND) + graceMs) return undefined;
  const against =
    limit === null
      ? `it has no limit${longest >= 0 ? `, and its longest recent run took ${duration(longest)}` : ''}`
      : `its limit is ${limit} s`;
  return {
    kind: 'stuck',
    message: `${name} is stuck: it has been running for ${duration(now - since)}, and ${against}.`,
  };
}

function failing(job: Watched, now: number): Finding {
  if (job.activity.last?.status === 'ok') return undefined;
  // A run that met a limit of money has an alert of its own.
  const runs = job.activity.runs().filter((run) => run.status === 'ok' || (hasFailed(run) && run.cause !== 'budget'));
  const streak = runs.slice(runs.findLastIndex((run) => !hasFailed(run)) + 1);
  const last = streak.at(-1);
  if (!last) return undefined;
  // A frequent job gets its next tries first. For a daily one, that would be days.
  const period = periodOf(job, job.activity, now);
  if (streak.length < (period >= 20 * HOUR ? 1 : period >= 4 * HOUR ? 2 : 3)) return undefined;
  const error = oneLine(last.error ?? last.status, 200);
  const times = streak.length === 1 ? 'its last run failed' : `its last ${count(streak.length, 'run')} failed`;
  return {
    kind: 'failing',
    message: `${job.name} is failing: ${times}, with: ${error}`,
    cause: errorShape(
      error.replaceAll(new RegExp(`(?<![\\w-])${job.name.replace(/[^\w]/g, '.')}(?![\\w-])`, 'g'), '#'),
    ),
  };
}

function idle({ name, activity, since, firstSeen, mayIdle }: Watched, now: number): Finding {
  if (mayIdle || !activity.last?.idle) return undefined;
  const [[first = activity.last], work] = [activity.runs(), activity.work()];
  const gaps = gapsOf(work);
  const usual = gaps.length >= 2 ? Math.max(IDLE.least, IDLE.times * Math.max(...gaps)) : IDLE.unknown;
  const idleFor = now - Math.max(since, work.at(-1) ?? Math.min(firstSeen, startOf(first)));
  if (idleFor <= usual) return undefined;
  const habit = gaps.length >= 2 ? `, and it usually finds work within ${duration(Math.max(...gaps))}` : '';
  return {
    kind: 'idle',
    message: `${name} has had nothing to do for ${duration(idleFor)}${habit}. Is its input still arriving?`,
  };
}
