// What the answers hold, for the OpenAPI document. Each object may have more keys, and may gain more.
import * as z from 'zod/mini';

export const [text, number, flag] = [z.string(), z.number(), z.boolean()];
export const [orNull, optional, list, object] = [z.nullable, z.optional, z.array, z.looseObject];

export const anyObject = object({});

export const pageShape = (key: string, item: z.core.$ZodShape) => ({ [key]: list(object(item)), next: orNull(text) });

export const action = { id: text, kind: text, target: text, state: text, source: text, why: text, decidedAt: text };

export const alert = {
  ...{ id: text, kind: text, name: text, message: text, raisedAt: text },
  ...{ timesSent: number, acknowledged: flag, snoozedUntil: orNull(text) },
};

export const job = {
  ...{ job: text, host: orNull(text), recent: list(text), runs: number, failures: number, running: flag },
  ...{ lastRunAt: orNull(text), nextRunAt: orNull(text), timeoutSeconds: orNull(number), problems: list(text) },
  ...{ health: text, reason: text, off: orNull(text), blockedByBudget: flag, acknowledged: flag },
};

const started = { run: text, job: text, status: text, startedAt: text };

export const run = { ...started, durationMs: optional(number), error: optional(text), outcome: optional(text) };

export const messageShape = {
  ...{ id: text, kind: text, job: text, on: orNull(text), state: text },
  ...{ content: text, ts: text, takenBy: orNull(text) },
};

export const spending = {
  ...{ realUsd: number, imputedUsd: number, estimatedUsd: number, openUsd: number },
  ...{ heldUsd: number, seenUsd: number, guessedUsd: number, runs: number, calls: number },
  ...{ uncountedRuns: number, unreportedRuns: number, unpricedCalls: number },
};

const call = {
  ...{ number, call: text, startedAt: text, status: text, model: orNull(text), durationMs: orNull(number) },
  tokens: orNull(object({ input: number, output: number, cached: number })),
  ...{ realUsd: optional(number), imputedUsd: optional(number), cost: optional(text) },
};

export const cycle = {
  ...{
    ...started,
    outcome: text,
    verdict: text,
    durationMs: orNull(number),
    error: orNull(text),
    trigger: orNull(anyObject),
  },
  ...{ tokens: object({ input: number, output: number }), realUsd: orNull(number), imputedUsd: orNull(number) },
  ...{ question: orNull(text), answer: orNull(text), filesChanged: list(text), spend: object(spending) },
};

export const runPageShape = {
  ...{ ...cycle, phases: z.record(text, text), report: orNull(text), grade: orNull(anyObject) },
  ...{ actions: list(object(action)), comments: list(object(messageShape)) },
  calls: object({ count: number, listed: list(object(call)), byModel: list(object(spending)) }),
  timeline: list(object({ ts: text, layer: text, message: text })),
};

export const piece = {
  job: text,
  run: text,
  file: orNull(text),
  output: text,
  offset: number,
  end: number,
  size: number,
};

export const launchShape = {
  ...{ job: text, launch: flag, run: optional(text) },
  ...{ skip: optional(text), reason: optional(text), kept: optional(flag) },
};

export const scheduleShape = {
  ...{ job: text, version: text, enabled: flag, schedule: orNull(text), hours: orNull(text) },
  ...{ intervalMinutes: orNull(number), maxDailyRuns: orNull(number), maxRunUsd: orNull(number) },
  configProblem: orNull(text),
};

export const changed = { changed: flag, note: orNull(text) };

export const failure = { error: text, exitCode: number };
