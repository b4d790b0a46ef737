// What an alert is, and what the lines of state/alerts.jsonl say.

/** `lasting` alerts get reminders while they are open, and their end is announced. The others are said once. */
export const ALERT_KINDS = {
  overdue: { lasting: true, many: 'jobs are overdue' },
  'never-ran': { lasting: true, many: 'jobs have never run' },
  stuck: { lasting: true, many: 'jobs are stuck' },
  failing: { lasting: true, many: 'jobs are failing' },
  idle: { lasting: true, many: 'jobs have had nothing to do for unusually long' },
  vanished: { lasting: false, many: 'jobs have vanished' },
  'stale-file': { lasting: true, many: 'files are stale' },
  'host-down': { lasting: true, many: 'hosts are down' },
  config: { lasting: true, many: 'configs are broken' },
  store: { lasting: true, many: 'parts of the workspace are unusable' },
  paused: { lasting: false, many: 'pauses have been on for over a day' },
  approval: { lasting: false, many: 'changes wait for your decision (loopkeeper review)' },
  rollback: { lasting: false, many: 'changes did not work out (loopkeeper why ID)' },
  budget: { lasting: false, many: 'budgets are spent' },
  'skill-removed': { lasting: false, many: 'removed skills are still mentioned by jobs' },
} as const;

export type AlertKind = keyof typeof ALERT_KINDS;

/** Something that is so now. While it stays so, it is one alert. */
export type Condition = {
  kind: AlertKind;
  /** What it is about: a job's key, a file's name, an action's id. With the kind, this identifies the alert. */
  subject: string;
  /** The subject as a person knows it. */
  name: string;
  message: string;
  /** Conditions of one kind with the same cause are told together. */
  cause?: string;
};

export type Purpose = 'new' | 'reminder' | 'recovery' | 'missed';

export type AlertEvent =
  | (Condition & { type: 'alert.raised' | 'alert.changed'; id: string })
  /** `silently` when it stopped applying without getting better, as when its job was paused. */
  | { type: 'alert.resolved'; id: string; name: string; silently?: true }
  | { type: 'alert.sent'; route: string; alerts: Record<string, Purpose> }
  | { type: 'alert.undelivered'; error: string }
  | { type: 'alert.acknowledged'; id: string; name: string }
  | { type: 'alert.snoozed'; id: string; name: string; until: string }
  /** The watchdog saw a job for the first time, or saw what it expects of the job change. */
  | { type: 'job.seen'; subject: string; name: string; expects: string };

export type Stamped = AlertEvent & { ts: string };
