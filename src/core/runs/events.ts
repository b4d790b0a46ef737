// What the lines of state/runs.jsonl say.
import type { Usage } from '../../adapters/prices/cost.ts';
import { iso } from '../../base/clock.ts';
import { roundUsd } from '../../base/format.ts';
import type { JobRef } from '../../base/job-name.ts';
import type { ProcessId } from '../../base/processes/processes.ts';
import type { Billing } from '../../config/schema.ts';
import type { Line } from '../../ledger/lines.ts';
import type { QuotaRead } from '../accounts/ledger.ts';
import type { CallFinished, CallStarted, Charge } from '../calls/ledger.ts';

export const LIMIT_FIELDS = ['timeoutSeconds', 'maxOutputTokens', 'stallSeconds', 'maxRunUsd'] as const;
export type LimitField = (typeof LIMIT_FIELDS)[number];

/** Null is no limit. The last two are left out where a job has none. */
export type Limits = Record<'timeoutSeconds' | 'maxOutputTokens', number | null> & {
  stallSeconds?: number;
  maxRunUsd?: number;
};

export const CAUSES = ['transient', 'quota', 'auth', 'budget', 'stalled', 'repeating', 'hung-after-result'] as const;
export type Cause = (typeof CAUSES)[number];

export type Stuck = { cause: 'stalled' | 'repeating' | 'hung-after-result'; reason: string };

export type RunStatus = 'ok' | 'error' | 'timeout' | 'cancelled' | 'orphaned' | 'blocked';

export type SkipReason =
  | 'paused'
  | 'disabled'
  | 'running'
  | 'hours'
  | 'interval'
  | 'daily-runs'
  | 'budget'
  | 'quota'
  | 'after'
  | 'waiting'
  | 'fleet'
  | 'not-due'
  | 'ended'
  | 'done-today';

export type RunStarted = {
  type: 'run.started';
  job: string;
  run: string;
  command: string;
  limits: Limits;
  billing: Billing;
  /** What is kept for it out of the budget, until its calls have used that or it ends. */
  heldUsd?: number;
  /** It is a loop of ours that spends only through its calls, and its hold is its cap. */
  byCalls?: true;
  maxRunUsd?: number;
  /** Its calls go through the meter. */
  metered?: true;
  /** The time in the job's schedule that this run is for. */
  slot?: string;
  /** The lock that it shares with other jobs. */
  lock?: string;
  /** The run that it was started from, when one wrapped job wraps another. */
  parent?: string;
  forced?: true;
  /** The config did not declare the job, so its absence there later does not mean that it was deleted. */
  adHoc?: true;
  /** Another system carries it out. It stays open with no process here, until the feature that follows it sees it end. */
  remote?: true;
  boot: string;
  wrapper: ProcessId;
} & Progress &
  Elsewhere;

/** Only what is known of another machine's run has this. */
type Elsewhere = { machine?: string };

/** How a run that is going on stands. It is only in the index, from the run's later lines. */
type Progress = { stuck?: Stuck; retry?: { attempt: number; at: string } };

export type RunFinished = JobRef &
  Elsewhere &
  Charge & {
    type: 'run.finished';
    status: RunStatus;
    durationMs: number;
    run: string;
    startedAt: string;
    /** It was ok, and had nothing to do. */
    idle?: true;
    exitCode?: number;
    error?: string;
    cause?: Cause;
    /** What else went wrong, whether or not it failed. */
    warnings?: string[];
    /** With more than one, `durationMs` covers them all and their waits, and `attemptMs` the last. */
    attempts?: number;
    attemptMs?: number;
    /** An agent's longest time with no output and no model traffic. */
    quietMs?: number;
    /** The first way in which it was stuck, though it may have got over that. */
    wasStuck?: Stuck['cause'];
    account?: string;
    /** When the quota that it met comes back. */
    resetsAt?: string;
    /** A reply was cut off at maxOutputTokens. */
    truncated?: true;
    limits?: Partial<Limits>;
    slot?: string;
    parent?: string;
    forced?: true;
    adHoc?: true;
    /** These two are kept for what it left running. */
    maxRunUsd?: number;
    metered?: true;
    usage?: Usage;
    /** What its model calls came to. Each is charged on a line of its own. */
    calls?: Pick<Charge, 'realUsd' | 'imputedUsd'> & { count: number };
    /** A resumed Claude Code session reports its whole cost so far, from which the next run's share is worked out. */
    session?: { id: string; totalUsd: number };
    /** It is declared to be on a subscription, and its agent said that it used a key. */
    usedKey?: true;
    /** The job's criteria for being done, and those that this run did not meet. */
    contract?: { type: 'outcome' | 'effort'; unmet: string[] };
    /** `ended` says why those that went on were ended later. It is only in the index, from their own line. */
    leftovers?: { count: number; kept: boolean; names: string[]; ended?: string };
    /** Relative to the workspace. */
    log?: string;
  };

/** A launch that `schedule-gate --claim` counted, and that something else carries out. */
export type RunClaimed = Charge & Elsewhere & { type: 'run.claimed'; job: string; run: string };

export type RunSkipped = {
  type: 'run.skipped';
  job: string;
  skip: SkipReason;
  reason: string;
  /** When a quota will let it start. */
  until?: string;
  /** Those that the budget refused it under. */
  moneyLimits?: Partial<Record<'dailyUsd' | 'monthlyUsd' | 'ownDailyUsd' | 'maxRunUsd', number>>;
};

/** An attempt has failed, and the run goes on with another. */
type RunRetried = Pick<RunFinished, 'job' | 'run' | 'status' | 'cause' | 'exitCode' | 'error' | 'durationMs'> & {
  type: 'run.retried';
  attempt: number;
  retryAt: string;
};

type RunStuck = { job: string; run: string } & (({ type: 'run.stuck' } & Stuck) | { type: 'run.unstuck' });

export const isProgress = (line: { type: string }): line is RunRetried | RunStuck =>
  line.type === 'run.retried' || line.type === 'run.stuck' || line.type === 'run.unstuck';

export function progressAfter({ retry }: Progress, line: RunRetried | RunStuck): Progress {
  if (line.type === 'run.retried') return { stuck: undefined, retry: { attempt: line.attempt + 1, at: line.retryAt } };
  return { retry, stuck: line.type === 'run.stuck' ? { cause: line.cause, reason: line.reason } : undefined };
}

/** `since` is when a lifted pause began, for one that was set by making its file. */
type PauseChanged = { type: 'pause.set' | 'pause.lifted'; job?: string; drain?: true; since?: string; via?: string };

/** When a lifted pause began, given when it was recorded as set. It is 0 when nothing says. */
export function pauseBegan({ since }: PauseChanged, setAt: number | undefined): number {
  const known = [setAt, Date.parse(since ?? '')].filter((at): at is number => Number.isFinite(at));
  return known.length > 0 ? Math.min(...known) : 0;
}

/** A run has met a limit of money. It is recorded at once, while the run may still be going. */
export type RunCapped = { type: 'run.capped'; job: string; run: string; reason: string };

/** What a run left running has met the job's time limit, or the kill switch. */
export type LeftoversEnded = { type: 'leftovers.ended'; job: string; run: string; status: RunStatus; reason: string };

/** A daily or weekly loop has done the day's work. A run under its name does not say so: it may only have detached it. */
type LoopDone = { type: 'loop.done'; job: string };

export type RunEvent =
  | LeftoversEnded
  | CallStarted
  | CallFinished
  | LoopDone
  | RunStarted
  | RunFinished
  | RunCapped
  | RunRetried
  | RunStuck
  | QuotaRead
  | RunClaimed
  | RunSkipped
  | PauseChanged;

/** A host that only hands work to another session records an ok run shorter than this. */
export const DISPATCH_MS = 100;

/** All that a run cost: what its calls were charged, and what it was charged besides. */
export function totalOf(run: Charge & Pick<RunFinished, 'calls'>, key: 'realUsd' | 'imputedUsd'): number | undefined {
  const [own, byCalls] = [run[key], run.calls?.[key]];
  return own === undefined || byCalls === undefined ? (own ?? byCalls) : roundUsd(own + byCalls);
}

/** It failed, for any reason but its time limit. */
export const isError = ({ status }: RunFinished): boolean => status === 'error' || status === 'orphaned';

/** Only `job`, `status` and `durationMs` are promised on a `run.finished` line; the rest can be worked out. */
export function completed(line: Line<RunFinished>): Line<RunFinished> {
  if (!(line.durationMs >= 0)) throw new Error('no durationMs');
  if (line.run && line.startedAt) return line;
  const startedAt = line.startedAt ?? iso(Date.parse(line.ts) - line.durationMs);
  return { ...line, run: line.run ?? `line-${line.seq}`, startedAt };
}
