import * as z from 'zod/mini';
import * as is from './values.ts';

/** A mapping whose keys are all optional, and which takes no others. */
const settings = <T extends z.core.$ZodShape>(shape: T) => z.partial(z.strictObject(shape));
const named = <T extends z.ZodMiniType>(item: T) => z.record(z.string(), item);

const billing = is.oneOf('api', 'subscription', 'none');
const signs = settings({ output: is.listOf(is.pattern), exitCodes: is.listOf(is.whole(0, 255)) });
const logs = settings({ maxBytes: is.whole(1024, 2 ** 26), keep: is.whole(1) });

const job = settings({
  schedule: is.schedule,
  command: is.command,
  cwd: is.text,
  env: named(is.anyText),
  secrets: is.listOf(is.variableName),
  enabled: is.flag,
  hours: is.hours,
  intervalMinutes: is.nonNegative,
  maxDailyRuns: is.whole(0),
  timeoutSeconds: is.positive,
  killGraceSeconds: is.nonNegative,
  maxOutputTokens: is.whole(1),
  model: is.text,
  billing,
  maxRunUsd: is.dollars,
  usageFile: is.text,
  mustUpdate: is.text,
  failWhen: signs,
  idleWhen: signs,
  keepLeftovers: is.flag,
  logs,
  stdoutFile: is.text,
  stderrFile: is.text,
  overwriteOutput: is.flag,
  quiet: is.flag,
  catchUp: is.flag,
  after: is.listOf(is.name),
  lock: is.name,
  waitMinutes: is.nonNegative,
  graceMinutes: is.nonNegative,
  watch: is.flag,
});

const mode = is.oneOf('auto', 'draft', 'block');
const rules = { default: mode, daily: is.whole(0), targets: named(mode) };

const price = z.strictObject({
  input: is.dollars,
  output: is.dollars,
  cacheRead: z.optional(is.dollars),
  cacheWrite: z.optional(is.dollars),
});

export const configSchema = settings({
  timezone: is.timezone,
  memory: is.text,
  budget: settings({ dailyUsd: is.dollars }),
  logs,
  jobs: named(job),
  policy: settings({
    cron_edit: settings({ ...rules, cuts: mode, firstLimits: mode }),
    memory: settings({ ...rules, risky: mode }),
    memory_merge: settings(rules),
    automation: settings(rules),
    note: settings(rules),
    calendar_event: settings(rules),
  }),
  review: settings({ expireDays: is.positive }),
  backup: settings({ dir: is.text, keep: is.whole(1), git: is.text, branch: is.text }),
  audit: settings({ caution: is.oneOf('tight', 'balanced', 'safe'), callLog: is.text }),
  prices: named(price),
  brain: settings({
    documents: is.listOf(is.text),
    gbrain: settings({ command: is.command, secrets: is.listOf(is.variableName) }),
  }),
  hosts: settings({ openclaw: settings({ command: is.command, dir: is.text }) }),
  notify: settings({
    command: is.command,
    secrets: is.listOf(is.variableName),
    webhook: is.url,
    format: is.oneOf('json', 'slack', 'discord', 'ntfy', 'telegram'),
    chatId: is.text,
    timeoutSeconds: is.positive,
  }),
  watchdog: settings({
    heartbeat: is.url,
    files: named(z.strictObject({ path: is.text, maxAgeMinutes: is.positive })),
  }),
  model: settings({
    backend: is.oneOf('anthropic', 'claude-code'),
    name: is.text,
    baseUrl: is.url,
    command: is.command,
    billing,
    timeoutSeconds: is.positive,
  }),
  skills: settings({ dirs: is.listOf(is.text) }),
});

export type Config = z.output<typeof configSchema>;
export type JobConfig = z.output<typeof job>;
export type Signs = z.output<typeof signs>;
export type Mode = z.output<typeof mode>;
export type Price = z.output<typeof price>;
export type Billing = NonNullable<JobConfig['billing']>;
export type Command = NonNullable<JobConfig['command']>;
