// One of OpenClaw's jobs, in our terms.
import * as z from 'zod/mini';
import type { Result } from '../../../base/errors.ts';
import { count } from '../../../base/format.ts';
import { oneLine, shellWord } from '../../../base/text.ts';
import type { Host, HostJob, HostResult, HostRun, HostSchedule } from '../host.ts';
import { OPENCLAW } from './kind.ts';
import { amountField, causeOf, id, optionalField, readRun, skipOf, undelivered } from './runs.ts';

const [text, number, flag] = [optionalField(z.string()), optionalField(amountField), optionalField(z.boolean())];

const scheduleSchema = z.object({
  ...{ kind: text, expr: text, tz: text, staggerMs: number },
  ...{ everyMs: number, anchorMs: number, at: text, atMs: number },
});

const stateSchema = z.object({
  ...{ scheduleActivatedAtMs: number, nextRunAtMs: number, pacedNextRunAtMs: number, runningAtMs: number },
  ...{ lastRunAtMs: number, lastRunStatus: text, lastStatus: text, lastError: text },
  ...{ lastDelivered: flag, lastDeliveryError: text },
  ...{ consecutiveErrors: number, consecutiveSkipped: number, scheduleErrorCount: number },
  ...{ lastTriggerEvalAtMs: number, lastTriggerFireAtMs: number },
  ...{ streamStatus: text, streamError: text, streamRestartExhausted: flag },
  autoDisabled: optionalField(z.object({ reason: text, consecutiveErrors: number })),
});

const jobSchema = z.object({
  id,
  ...{ name: text, enabled: flag, declarationKey: text, configRevision: text },
  ...{ createdAtMs: number, updatedAtMs: number },
  schedule: optionalField(scheduleSchema),
  pacing: optionalField(z.object({})),
  trigger: optionalField(z.object({})),
  delivery: optionalField(z.object({ bestEffort: flag })),
  state: optionalField(stateSchema),
  payload: optionalField(z.object({ kind: z.string(), timeoutSeconds: z.nullish(amountField) })),
});

type Row = z.output<typeof jobSchema>;

export type OpenClawJob = HostJob & { payloadKind: string; revision: string | undefined };

const DEFAULT_TIMEOUTS = new Map(Object.entries({ agentTurn: 3600, command: 600, script: 300 }));

/** Any other key is one that a user has given. */
const OWN_KEYS = ['heartbeat:', 'skill-collection-review:'];

/** The older generation disables a job after this many, and leaves no other mark. */
const MOST_SCHEDULE_ERRORS = 3;

function scheduleOf({ schedule: { kind, expr, tz, everyMs, at, atMs } = {} }: Row): HostSchedule | undefined {
  if (kind === 'stream' || kind === 'on-exit') return { event: kind };
  if (expr) return { cron: expr, zone: tz };
  if (everyMs) return { everyMs };
  const time = Date.parse(at ?? '') || atMs;
  return time ? { at: time } : undefined;
}

function lastResultOf({ state = {}, delivery }: Row): HostResult | undefined {
  const { lastError, lastDeliveryError, lastDelivered, consecutiveErrors, consecutiveSkipped } = state;
  const status = state.lastRunStatus ?? state.lastStatus;
  if (status === undefined) return undefined;
  if (status === 'skipped') return { status, times: consecutiveSkipped || 1, ...skipOf(lastError) };
  if (status !== 'ok') return { status: 'error', times: consecutiveErrors || 1, why: lastError ?? status };
  const wasLost = lastDeliveryError && !lastDelivered && !delivery?.bestEffort;
  return wasLost ? { status: 'error', times: 1, why: undelivered(lastDeliveryError) } : { status, times: 1 };
}

function whyStopped({ id, enabled, schedule, state = {} }: Row): string | undefined {
  const { autoDisabled, scheduleErrorCount = 0, lastError, streamStatus, streamError } = state;
  const said = (what: string, error: string | undefined): string =>
    `${what}${error ? `, with: ${oneLine(error, 200).replace(/\.$/, '')}` : ''}. Once that is mended: openclaw cron enable ${shellWord(id)}`;
  if (enabled === false) {
    if (autoDisabled?.reason === 'schedule-errors' || scheduleErrorCount >= MOST_SCHEDULE_ERRORS)
      return said('it could not work out the schedule', lastError);
    const failures = autoDisabled?.consecutiveErrors;
    return autoDisabled && said(failures ? `${count(failures, 'run')} in a row failed` : 'it kept failing', lastError);
  }
  if (schedule?.kind !== 'stream') return undefined;
  if (streamStatus === 'disabled') return streamError ?? 'its stream sources are turned off';
  const hasGivenUp = state.streamRestartExhausted || streamStatus === 'error';
  return hasGivenUp ? said('its stream source failed', streamError) : undefined;
}

function whyUnclear(row: Row): string | undefined {
  const { payload, schedule, state } = row;
  if (!payload) return 'its payload in OpenClaw is missing or malformed';
  if (!scheduleOf(row)) return `its schedule${schedule?.kind ? ` (${oneLine(schedule.kind, 40)})` : ''} cannot be read`;
  const status = schedule?.kind === 'stream' ? state?.streamStatus : undefined;
  const isUp = status === undefined || ['starting', 'running', 'restarting'].includes(status);
  return isUp ? undefined : `its stream source is ${oneLine(status, 40)}`;
}

/** A job, or why the row cannot even be told apart from the others. */
export function readJob(value: unknown): Result<OpenClawJob> {
  const parsed = jobSchema.safeParse(value);
  if (!parsed.success) return { problem: causeOf(parsed.error) };
  const row = parsed.data;
  const { id, name, declarationKey, createdAtMs, updatedAtMs = 0, schedule = {}, state = {}, payload } = row;
  const kind = payload?.kind ?? '';
  const internal = OWN_KEYS.some((prefix) => declarationKey?.startsWith(prefix));
  const objections = [
    internal && "it is one of OpenClaw's own jobs",
    !payload && 'its payload cannot be read',
    !DEFAULT_TIMEOUTS.has(kind) && `${oneLine(kind, 40)} jobs take no limit`,
    kind === 'script' && "a script's limit is left to OpenClaw",
    payload?.timeoutSeconds === 0 && 'its limit is switched off',
  ];
  const read = scheduleOf(row);
  // `nextRunAtMs` is believed only of a paced job: some releases move it on without running anything.
  const paced = state.pacedNextRunAtMs ?? (row.pacing && state.nextRunAtMs);
  const job: OpenClawJob = {
    host: OPENCLAW,
    jobId: id,
    job: oneLine(name ?? '', 100) || id,
    enabled: row.enabled !== false,
    schedule: read,
    timeoutSeconds: payload?.timeoutSeconds || null,
    defaultTimeoutSeconds: DEFAULT_TIMEOUTS.get(kind) ?? 3600,
    unlimited: payload?.timeoutSeconds === 0,
    untunable: objections.find((objection) => objection !== false),
    internal,
    once: schedule.kind === 'on-exit' || (read !== undefined && 'at' in read),
    // Before its first run, only an edit moves `updatedAtMs`, and that edit may have been the one that enabled it.
    scheduledAt:
      state.scheduleActivatedAtMs ?? (createdAtMs && Math.max(createdAtMs, state.lastRunAtMs ? 0 : updatedAtMs)),
    notBefore: Math.max(paced ?? 0, schedule.anchorMs ?? 0) || undefined,
    staggerMs: schedule.staggerMs,
    lastRunAt: state.lastRunAtMs,
    lastResult: lastResultOf(row),
    runningSince: state.runningAtMs,
    condition: row.trigger && {
      checkedAt: state.lastTriggerEvalAtMs,
      firedAt: state.lastTriggerFireAtMs,
      errorsInARow: state.consecutiveErrors,
    },
    stopped: whyStopped(row),
    unclear: whyUnclear(row),
    payloadKind: kind,
    revision: row.configRevision,
  };
  return { value: job };
}

/** `where` names the row in a warning. */
export type OpenClawRow = { where: string; value: unknown };

type Warn = (message: string) => void;

/** The rows that could be read, and why each of the others could not. Those get one warning, by the first of them. */
function sift<T>(
  rows: readonly OpenClawRow[],
  read: (value: unknown) => Result<T | undefined>,
  warn: Warn,
): [T[], string[]] {
  const [kept, faults]: [T[], string[]] = [[], []];
  for (const { where, value } of rows) {
    const { value: row, problem } = read(value);
    if (problem !== undefined) faults.push(`${where}: left out, because ${problem}.`);
    else if (row !== undefined) kept.push(row);
  }
  if (faults.length > 0) warn(`${faults[0]}${faults.length > 1 ? ` So were ${faults.length - 1} more.` : ''}`);
  return [kept, faults];
}

/** A job that two pages both hold is given once. */
export function jobRowsIn(rows: readonly OpenClawRow[], leftOut: Host['leftOut'], warn: Warn): OpenClawJob[] {
  const [jobs, faults] = sift(rows, readJob, warn);
  leftOut.jobs = faults;
  return [...new Map(jobs.map((job) => [job.jobId, job])).values()];
}

export function runsIn(rows: readonly OpenClawRow[], leftOut: Host['leftOut'], warn: Warn): HostRun[] {
  const [read] = sift(rows, readRun, warn);
  for (const row of read) if (!('type' in row)) leftOut.skips.push(row);
  return read.filter((row) => 'type' in row);
}
