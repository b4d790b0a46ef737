// All that a job's health is judged from, and what a rule finds in it.
import type { AlertKind, Condition } from '../alerts/events.ts';
import type { Activity } from './activity.ts';
import type { Expectation, Rhythm } from './due.ts';

/** The operator has said that no more work is due, or the job has: an agent loop can end. */
export type Retired = 'disabled' | 'ended' | 'unwatched';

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
  /** The run that is going on, and its limit. */
  running?: { since: number; timeoutSeconds: number | null };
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
