import * as z from 'zod/mini';
import { agentKeys } from '../features/agent-loops/config.ts';
import { equilibriumKeys } from '../features/equilibrium/config.ts';
import { proofsKeys } from '../features/proofs/config.ts';
import { spawnKeys } from '../features/spawn/config.ts';
import { triageKeys } from '../features/triage/config.ts';
import { attentionJobKeys, attentionKeys } from './keys/attention.ts';
import { billing, runKeys } from './keys/job.ts';
import { policyKeys } from './keys/policy.ts';
import * as is from './values.ts';
import { named, settings } from './values.ts';

const signs = settings({ output: is.listOf(is.pattern), exitCodes: is.listOf(is.whole(0, 255)) });
const logs = settings({ maxBytes: is.whole(1024, 2 ** 26), keep: is.whole(1) });

const job = settings({
  // Keys are printed in this order, and these two say most.
  schedule: runKeys.schedule,
  command: is.command,
  ...(runKeys as Omit<typeof runKeys, 'schedule'>),
  killGraceSeconds: is.nonNegative,
  billing,
  dailyUsd: is.dollars,
  meter: is.flag,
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
  after: is.listOf(is.name),
  waitMinutes: is.nonNegative,
  ...attentionJobKeys,
});

const { timeoutSeconds, maxOutputTokens, maxRunUsd, maxDailyRuns, intervalMinutes } = runKeys;

const defaults = settings({
  ...{ timeoutSeconds, killGraceSeconds: is.nonNegative, maxOutputTokens, maxDailyRuns, intervalMinutes },
  ...{ maxRunUsd, dailyUsd: is.dollars, meter: is.flag },
});

const price = z.strictObject({
  input: is.dollars,
  output: is.dollars,
  cacheRead: z.optional(is.dollars),
  cacheWrite: z.optional(is.dollars),
});

export const configSchema = settings({
  timezone: is.timezone,
  memory: is.text,
  budget: settings({ dailyUsd: is.dollars, monthlyUsd: is.dollars }),
  logs,
  defaults,
  jobs: named(job),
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
  ...agentKeys,
  ...policyKeys,
  ...proofsKeys,
  ...spawnKeys,
  ...triageKeys,
  ...equilibriumKeys,
  ...attentionKeys,
});

export type Config = z.output<typeof configSchema>;
export type JobConfig = z.output<typeof job>;
export type Price = z.output<typeof price>;
export type Billing = NonNullable<JobConfig['billing']>;
export type Command = NonNullable<JobConfig['command']>;
export type { Mode } from './keys/policy.ts';
