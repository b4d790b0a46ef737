import { limit, optional, section, withDefault } from '../shape.ts';
import * as is from '../values.ts';
import { sandboxKeys } from './sandbox.ts';
import { ON } from './triggers.ts';

/** When a job starts and how far it may go. An agent loop's front matter takes these too. */
export const RUN_KEYS = {
  schedule: optional(is.schedule, 'When it runs: five cron fields, or a word such as @daily.'),
  on: ON,
  cwd: optional(
    is.text,
    'The folder that it runs in, relative to the workspace.',
    "the caller's; from a schedule, the workspace",
  ),
  env: optional(is.mapOf(is.anyText), 'Variables added to its environment, as written: $X is not expanded.'),
  secrets: optional(is.secrets, 'The names of the values in .env that it gets.'),
  enabled: withDefault(is.flag, true, 'With false, it never starts.'),
  hours: optional(is.hours, 'When it may start, such as 05:00-22:00. The range may cross midnight.', 'all day'),
  intervalMinutes: limit(is.nonNegative, 'The least time from one start to the next.'),
  maxDailyRuns: limit(is.whole(0), 'The most starts in a day. Skips do not count.'),
  timeoutSeconds: limit(is.positive, 'How long a run may take. Tuning can override it.'),
  maxOutputTokens: limit(is.whole(1), "The cap on each of a model's replies. Tuning can override it."),
  model: optional(
    is.text,
    'For a built-in or agent loop: the model that it calls, as a name under models or an id.',
    'model.name',
  ),
  evaluator: optional(is.text, 'For an agent loop: the model that grades its reports.', 'model.evaluator'),
  maxRunUsd: limit(is.dollars, 'The most that one run may spend. That much of the budget is held while it runs.'),
  route: optional(is.name, 'Which of notify.routes gets its alerts and reports.', 'notify itself'),
  catchUp: withDefault(is.flag, false, 'With true, it runs once after a missed slot.'),
  retries: withDefault(
    is.whole(0, 20),
    0,
    'How often a failure that may pass is tried again. It must be safe to repeat.',
  ),
  retryDelaySeconds: withDefault(is.nonNegative, 30, 'The wait before the first retry. It doubles with each.'),
  lock: optional(is.name, 'A name shared with other jobs, of which one runs at a time.'),
  local: withDefault(is.flag, false, 'With true, each machine of a fleet runs it for itself.'),
  graceMinutes: withDefault(is.nonNegative, 10, "How late the watchdog lets it be. NAME may be a host's job."),
  watch: withDefault(is.flag, true, "With false, nothing is expected of it. NAME may be a host's job."),
};

export const LOGS = section("How much of each job's output is kept.", {
  maxBytes: withDefault(
    is.whole(1024, 2 ** 26),
    2 ** 20,
    "The size of one run's log. The middle of longer output is left out.",
  ),
  keep: withDefault(is.whole(1), 50, 'How many logs are kept for each job.'),
});

export const CONTRACT = section('What a run must have done to count as done.', {
  type: withDefault(
    is.oneOf('outcome', 'effort'),
    'outcome',
    'With outcome, a run that falls short fails. With effort, that is only recorded.',
  ),
  updates: optional(is.texts, "Files that the run must write, relative to the job's folder."),
  minBytes: optional(is.whole(0), 'The least that it must write to each of those files.'),
  contains: optional(is.listOf(is.pattern), 'Regular expressions that must all match what it wrote to each.'),
  output: optional(is.listOf(is.pattern), 'Regular expressions that must each match a line of its output.'),
  check: optional(is.command, "A command that must exit 0, run in the job's folder and environment."),
  checkSeconds: withDefault(is.whole(1, 3600), 60, 'How long that command may take.'),
});

export const QUOTA = section("How much of a subscription's windows the jobs may use.", {
  reservePercent: withDefault(is.whole(0, 99), 0, 'The part of each window that is kept for your own work.'),
});

const signsOf = (what: string) =>
  section(`Signs that ${what}.`, {
    output: optional(is.listOf(is.pattern), `Regular expressions for output that shows that ${what}.`),
    exitCodes: optional(is.listOf(is.whole(0, 255)), `The exit codes which mean that ${what}.`),
  });

const { schedule, ...otherRunKeys } = RUN_KEYS;

export const JOB = section('One job.', {
  // Keys are printed in this order, and these two say most.
  schedule,
  command: optional(is.command, 'What it runs. A string runs in sh; a list runs directly.'),
  ...otherRunKeys,
  killGraceSeconds: withDefault(is.nonNegative, 3, 'The time between SIGTERM and SIGKILL.'),
  retryOn: optional(
    is.listOf(is.oneOf('transient', 'stalled', 'error', 'timeout', 'repeating', 'hung-after-result', 'quota', 'auth')),
    'What is retried besides transient and stalled. An error or a timeout is one with no cause.',
  ),
  stallSeconds: optional(
    is.positive,
    'How long it may go with no output and no model traffic. Tuning can override it.',
    'for an agent, three times its longest silence',
  ),
  onStuck: withDefault(is.oneOf('alert', 'stop', 'ignore'), 'alert', 'What is done when it stalls or repeats itself.'),
  account: optional(is.name, 'A name for the login or key that it shares with other jobs.', "its agent's login or key"),
  billing: optional(
    is.billing,
    'One of api, subscription and none. Only api meets the limits of money.',
    "what each call's credential says",
  ),
  dailyUsd: limit(is.dollars, 'The most that this job may spend in a day.'),
  meter: optional(
    is.flag,
    'Whether its calls to models go through the meter.',
    'on under a limit of money, and with stallSeconds, onStuck, a sandbox or a quota reserve',
  ),
  usageFile: optional(is.text, 'A JSON file in which it writes its usage and cost, relative to its folder.'),
  mustUpdate: optional(is.text, 'A file that a run must update to count as ok, relative to its folder.'),
  failWhen: section('Signs that a run failed.', {
    output: optional(is.listOf(is.pattern), 'Regular expressions. A run whose output matches one has failed.'),
    exitCodes: optional(
      is.listOf(is.whole(0, 255)),
      'The exit codes that mean failure. 126 and above always do.',
      'all but 0',
    ),
  }),
  idleWhen: section('Signs that a run had nothing to do. Idle runs never train the audit.', {
    output: optional(is.listOf(is.pattern), 'Regular expressions. A run whose output matches one had nothing to do.'),
    exitCodes: optional(is.listOf(is.whole(0, 255)), 'The exit codes that mean it had nothing to do.'),
  }),
  causes: section('How to tell why a run has failed. These fail no run by themselves.', {
    transient: signsOf('the failure may pass'),
    quota: signsOf('its quota is spent'),
    auth: signsOf('its login or key was refused'),
  }),
  sandbox: sandboxKeys('false'),
  keepLeftovers: optional(
    is.flag,
    'With false, processes that outlive the job are ended at once. With true, nothing ends them.',
    'they go on, under the time limit and the kill switch',
  ),
  logs: section("How much of this job's output is kept.", {
    maxBytes: optional(LOGS.keys.maxBytes, "The size of one run's log, for this job.", 'logs.maxBytes'),
    keep: optional(LOGS.keys.keep, 'How many logs are kept, for this job.', 'logs.keep'),
  }),
  stdoutFile: optional(is.text, 'A file that takes its stdout, relative to its folder.', "the caller's stdout"),
  stderrFile: optional(is.text, 'A file that takes its stderr. It may be the same file.', "the caller's stderr"),
  overwriteOutput: withDefault(is.flag, false, 'With true, each run empties those files instead of appending.'),
  quiet: withDefault(is.flag, true, 'With false, its crontab line has no --quiet, so cron mails all its output.'),
  after: optional(is.listOf(is.name), 'Jobs that must each have succeeded since this one last did.'),
  waitMinutes: withDefault(is.nonNegative, 60, 'How long it waits for that lock, or for a running job named in after.'),
  contract: CONTRACT,
});

const forAll = <Key extends keyof typeof JOB.keys>(key: Key, about: string) => ({ ...JOB.keys[key], about });

export const JOB_DEFAULTS = section('The limits of every command job that does not have its own.', {
  timeoutSeconds: forAll('timeoutSeconds', 'How long a run may take, for a job that does not say.'),
  killGraceSeconds: forAll('killGraceSeconds', 'The time between SIGTERM and SIGKILL, for a job that does not say.'),
  maxOutputTokens: forAll('maxOutputTokens', "The cap on a model's reply, for a job that does not say."),
  maxDailyRuns: forAll('maxDailyRuns', 'The most starts in a day, for a job that does not say.'),
  intervalMinutes: forAll('intervalMinutes', 'The least time from one start to the next, for a job that does not say.'),
  maxRunUsd: forAll('maxRunUsd', 'The most that a run may spend, for a job that does not say. It holds nothing.'),
  dailyUsd: forAll('dailyUsd', 'The most that each job may spend in a day, for one that does not say.'),
  retries: forAll('retries', 'How often a failure that may pass is tried again, for a job that does not say.'),
  retryDelaySeconds: forAll('retryDelaySeconds', 'The wait before the first retry, for a job that does not say.'),
  stallSeconds: forAll('stallSeconds', 'How long a run may give no sign of life, for a job that does not say.'),
  onStuck: forAll('onStuck', 'What is done when a run is stuck, for a job that does not say.'),
  meter: forAll('meter', 'Whether a job that does not say is metered.'),
});
