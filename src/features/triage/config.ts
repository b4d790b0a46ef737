import * as z from 'zod/mini';
import * as is from '../../config/values.ts';
import { named, settings } from '../../config/values.ts';

export const RUN_MEASURES = ['failureRate', 'durationSeconds', 'costUsd', 'outputTokens'] as const;

/** The kinds of action that an experiment can be made of, since each can be taken back. */
export const EXPERIMENT_KINDS = ['memory', 'cron_edit', 'note', 'automation', 'calendar_event'] as const;

const metric = z.strictObject({
  command: is.command,
  better: is.oneOf('higher', 'lower'),
  about: z.optional(is.text),
  secrets: z.optional(is.listOf(is.variableName)),
  timeoutSeconds: z.optional(is.positive),
});

export const triageKeys = {
  github: settings({ baseUrl: is.url, secret: is.variableName, command: is.command, timeoutSeconds: is.positive }),
  triage: settings({
    repos: is.listOf(is.text),
    top: is.whole(1, 10),
    maxIssues: is.whole(1, 10_000),
    labels: named(is.nonNegative),
    skipLabels: is.listOf(is.text),
    spawn: is.listOf(is.name),
  }),
  experiments: settings({
    metrics: named(metric),
    kinds: is.listOf(is.oneOf(...EXPERIMENT_KINDS)),
    windowDays: is.whole(1, 7),
    maxActive: is.whole(0, 3),
    minChangePercent: is.nonNegative,
  }),
};
