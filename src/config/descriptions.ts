// What each key means, for editors, `config get` and docs/config.md. It is apart from the schema so that no job's
// start has to load it.

import { agentAbout } from '../features/agent-loops/config-about.ts';
import { equilibriumAbout } from '../features/equilibrium/config-about.ts';
import { proofsAbout } from '../features/proofs/config-about.ts';
import { spawnAbout } from '../features/spawn/config-about.ts';
import { triageAbout } from '../features/triage/config-about.ts';
import { attentionAbout } from './about/attention.ts';
import { policyAbout } from './about/policy.ts';
import { type Description, group, limit, optional, or, required, unless } from './description.ts';
import { shapeAt } from './shape.ts';
import type { KeyPath } from './tree.ts';

/** NAME is a key that the operator chooses, and KIND any kind of action. */
export const DESCRIPTIONS: Record<string, Description> = {
  timezone: unless("the machine's", 'The time zone of schedules, hours and days, such as Europe/London.'),
  memory: or('memory', 'The folder for Markdown memory, relative to the workspace.'),
  budget: group('Limits on what all jobs spend together.'),
  'budget.dailyUsd': limit('Real spend in dollars a day, all jobs together.'),
  'budget.monthlyUsd': limit('Real spend in dollars a calendar month, all jobs together.'),
  logs: group("How much of each job's output is kept."),
  'logs.maxBytes': or(1048576, "The size of one run's log. The middle of longer output is left out."),
  'logs.keep': or(50, 'How many logs are kept for each job.'),

  defaults: group('The limits of every command job that does not have its own.'),
  'defaults.timeoutSeconds': limit('How long a run may take, for a job that does not say.'),
  'defaults.killGraceSeconds': or(3, 'The time between SIGTERM and SIGKILL, for a job that does not say.'),
  'defaults.maxOutputTokens': limit("The cap on a model's reply, for a job that does not say."),
  'defaults.maxDailyRuns': limit('The most starts in a day, for a job that does not say.'),
  'defaults.intervalMinutes': limit('The least time from one start to the next, for a job that does not say.'),
  'defaults.maxRunUsd': limit('The most that a run may spend, for a job that does not say. It holds nothing.'),
  'defaults.dailyUsd': limit('The most that each job may spend in a day, for one that does not say.'),
  'defaults.meter': unless('on under a limit of money', 'Whether a job that does not say is metered.'),

  jobs: group("The jobs, by name. A built-in loop's name changes that loop."),
  'jobs.NAME': group('One job.'),
  'jobs.NAME.schedule': optional('When it runs: five cron fields, or a word such as @daily.'),
  'jobs.NAME.command': optional('What it runs. A string runs in sh; a list runs directly.'),
  'jobs.NAME.cwd': unless("the caller's", 'The folder that it runs in, relative to the workspace.'),
  'jobs.NAME.env': optional('Variables added to its environment, as written: $X is not expanded.'),
  'jobs.NAME.secrets': optional('The names of the values in .env that it gets.'),
  'jobs.NAME.enabled': or(true, 'With false, it never starts.'),
  'jobs.NAME.hours': unless('all day', 'When it may start, such as 05:00-22:00. The range may cross midnight.'),
  'jobs.NAME.intervalMinutes': limit('The least time from one start to the next.'),
  'jobs.NAME.maxDailyRuns': limit('The most starts in a day. Skips do not count.'),
  'jobs.NAME.timeoutSeconds': limit('How long a run may take. Tuning can override it.'),
  'jobs.NAME.killGraceSeconds': or(3, 'The time between SIGTERM and SIGKILL.'),
  'jobs.NAME.model': unless('model.name', 'For a built-in or agent loop: the id of the model that it calls.'),
  'jobs.NAME.maxOutputTokens': limit("The cap on each of a model's replies. Tuning can override it."),
  'jobs.NAME.billing': unless(
    "what each call's credential says",
    'One of api, subscription and none. Only api meets the limits of money.',
  ),
  'jobs.NAME.maxRunUsd': limit('The most that one run may spend. That much of the budget is held while it runs.'),
  'jobs.NAME.dailyUsd': limit('The most that this job may spend in a day.'),
  'jobs.NAME.meter': unless('on under a limit of money', 'Whether its calls to models go through the meter.'),
  'jobs.NAME.usageFile': optional('A JSON file in which it writes its usage and cost, relative to its folder.'),
  'jobs.NAME.mustUpdate': optional('A file that a run must update to count as ok, relative to its folder.'),
  'jobs.NAME.failWhen': group('Signs that a run failed.'),
  'jobs.NAME.failWhen.output': optional('Regular expressions. A run whose output matches one has failed.'),
  'jobs.NAME.failWhen.exitCodes': unless('all but 0', 'The exit codes that mean failure. 126 and above always do.'),
  'jobs.NAME.idleWhen': group('Signs that a run had nothing to do. Idle runs never train the audit.'),
  'jobs.NAME.idleWhen.output': optional('Regular expressions. A run whose output matches one had nothing to do.'),
  'jobs.NAME.idleWhen.exitCodes': optional('The exit codes that mean it had nothing to do.'),
  'jobs.NAME.keepLeftovers': unless(
    'they go on, under the time limit and the kill switch',
    'With false, processes that outlive the job are ended at once. With true, nothing ends them.',
  ),
  'jobs.NAME.logs': group("How much of this job's output is kept."),
  'jobs.NAME.logs.maxBytes': unless('logs.maxBytes', "The size of one run's log, for this job."),
  'jobs.NAME.logs.keep': unless('logs.keep', 'How many logs are kept, for this job.'),
  'jobs.NAME.stdoutFile': unless("the caller's stdout", 'A file that takes its stdout, relative to its folder.'),
  'jobs.NAME.stderrFile': unless("the caller's stderr", 'A file that takes its stderr. It may be the same file.'),
  'jobs.NAME.overwriteOutput': or(false, 'With true, each run empties those files instead of appending.'),
  'jobs.NAME.quiet': or(true, 'With false, its crontab line has no --quiet, so cron mails all its output.'),
  'jobs.NAME.catchUp': or(false, 'With true, it runs once after a missed slot.'),
  'jobs.NAME.after': optional('Jobs that must each have succeeded since this one last did.'),
  'jobs.NAME.lock': optional('A name shared with other jobs, of which one runs at a time.'),
  'jobs.NAME.waitMinutes': or(60, 'How long it waits for that lock, or for a running job named in after.'),
  'jobs.NAME.graceMinutes': or(10, "How late the watchdog lets it be. NAME may be a host's job."),
  'jobs.NAME.watch': or(true, "With false, nothing is expected of it. NAME may be a host's job."),

  backup: group('Where workspace-upkeep puts its backups.'),
  'backup.dir': optional('A folder for backups, relative to the workspace.'),
  'backup.keep': or(12, "How many of the workspace's backups that folder keeps."),
  'backup.git': optional('A git remote for backups: a URL, or a path relative to the workspace.'),
  'backup.branch': or('loopkeeper-backup', 'The branch of that remote. It holds nothing but backups.'),
  audit: group('How budget-audit works.'),
  'audit.caution': or('balanced', 'How much room a recommended limit leaves: tight, balanced or safe.'),
  'audit.callLog': optional('A JSON Lines log of model calls made outside any job, relative to the workspace.'),
  prices: group('Prices by model id. They come before the list prices.'),
  'prices.NAME': group("One model's prices, in dollars per million tokens."),
  'prices.NAME.input': required('Dollars per million input tokens of the model NAME.'),
  'prices.NAME.output': required('Dollars per million output tokens.'),
  'prices.NAME.cacheRead': unless('as input', 'Dollars per million tokens read from the cache.'),
  'prices.NAME.cacheWrite': unless('1.25 times input', 'Dollars per million tokens written to the cache.'),
  brain: group('What dream-digest takes in, and the brain that holds it.'),
  'brain.documents': optional(
    'Files and folders that dream-digest takes in besides memory, relative to the workspace.',
  ),
  'brain.gbrain': group('A gbrain installation, to use in place of the embedded brain.'),
  'brain.gbrain.command': optional("gbrain's CLI. Without it, the embedded brain is used."),
  'brain.gbrain.secrets': optional('The names of the values in .env that gbrain gets, such as its embedding key.'),

  hosts: group('Other schedulers, whose jobs loopkeeper watches and tunes but does not run.'),
  'hosts.openclaw': group('An OpenClaw installation. It takes either command or dir.'),
  'hosts.openclaw.command': optional("OpenClaw's CLI, through which its jobs are read and tuned."),
  'hosts.openclaw.dir': optional("OpenClaw's state folder, which is only read. Give this or command."),
  notify: group('Where alerts go. With no command or webhook they go to stderr, which cron mails.'),
  'notify.command': optional('A command that gets each alert on stdin.'),
  'notify.secrets': optional('The names of the values in .env that the command gets.'),
  'notify.webhook': optional('A URL that each alert is posted to. $NAME in it comes from .env.'),
  'notify.format': unless(
    'guessed from the URL, else json',
    "The webhook's shape: json, slack, discord, ntfy or telegram.",
  ),
  'notify.chatId': optional('The Telegram chat that gets the alerts.'),
  'notify.timeoutSeconds': or(10, 'How long one delivery may take.'),
  watchdog: group('What freshness-watchdog does besides watching jobs.'),
  'watchdog.heartbeat': optional('A URL called on each tick, so that something watches the watchdog. It takes $NAME.'),
  'watchdog.files': group('Files whose age is watched, each under a name of your choice.'),
  'watchdog.files.NAME': group('One watched file.'),
  'watchdog.files.NAME.path': required('A file whose age is watched.'),
  'watchdog.files.NAME.maxAgeMinutes': required('How old that file may get before an alert.'),
  model: group('The model for loops that call one. With none, they do what they can by rules.'),
  'model.backend': unless('anthropic, once a model is set', 'Either anthropic, through its SDK, or claude-code.'),
  'model.name': or('claude-sonnet-5-6', "The model's id."),
  'model.baseUrl': unless("Anthropic's", 'The address of a compatible API. It takes $NAME.'),
  'model.command': or('claude', 'The Claude Code program.'),
  'model.billing': unless('subscription for claude-code, else api', 'One of api, subscription and none.'),
  'model.timeoutSeconds': or(300, 'How long one call may take, with its retries.'),
  skills: group('Agent skills to watch.'),
  'skills.dirs': optional('Folders of skills. "skills sync" copies into the first.'),
  ...agentAbout,
  ...policyAbout,
  ...proofsAbout,
  ...spawnAbout,
  ...triageAbout,
  ...equilibriumAbout,
  ...attentionAbout,
};

export function describeKey(path: KeyPath): Description | undefined {
  const general = path.map((key, i) => (shapeAt(path.slice(0, i))?.is === 'named' ? 'NAME' : key)).join('.');
  return DESCRIPTIONS[general] ?? DESCRIPTIONS[general.replace(/^policy\.\w+/, 'policy.KIND')];
}
