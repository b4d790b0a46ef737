// OpenClaw's jobs and runs, which have the same shape in its files and from its CLI, in our terms.
import * as z from 'zod/mini';
import { iso } from '../../store/clock.ts';
import type { RunFinished, RunStatus } from '../../store/ledgers/runs.ts';
import { oneLine } from '../../store/text.ts';
import type { HostJob, HostSchedule } from '../host.ts';

export const OPENCLAW = 'openclaw';

/** A field that we can do without: absent, null and malformed all read as undefined. */
const maybe = <T extends z.ZodMiniType>(type: T) => z.catch(z.optional(type), undefined);
const amount = z.pipe(
  z.union([z.number(), z.pipe(z.string().check(z.regex(/^\d+(\.\d+)?$/)), z.transform(Number))]),
  z.number().check(z.gte(0), z.lte(4e15)),
);
const id = z.string().check(z.regex(/^[^\s\p{Cc}-][^\p{Cc}]{0,199}$/u));

const jobSchema = z.object({
  id,
  name: maybe(z.string()),
  enabled: maybe(z.boolean()),
  declarationKey: maybe(z.string()),
  configRevision: maybe(z.string()),
  schedule: maybe(
    z.object({ expr: maybe(z.string()), tz: maybe(z.string()), everyMs: maybe(amount), at: maybe(z.string()) }),
  ),
  state: maybe(z.object({ lastRunAtMs: maybe(amount), runningAtMs: maybe(amount) })),
  payload: z.object({ kind: z.string(), timeoutSeconds: z.nullish(amount) }),
});

const runSchema = z.object({
  jobId: id,
  jobName: maybe(z.string()),
  action: maybe(z.string()),
  status: z.string(),
  error: maybe(z.string()),
  errorReason: maybe(z.string()),
  runAtMs: amount,
  durationMs: z.nullish(amount),
  model: maybe(z.string()),
  usage: maybe(
    z.object({
      input_tokens: maybe(amount),
      output_tokens: maybe(amount),
      cache_read_tokens: maybe(amount),
      cache_write_tokens: maybe(amount),
    }),
  ),
});

export type OpenClawJob = HostJob & { payloadKind: string; revision: string | undefined };

const DEFAULT_TIMEOUT: Record<string, number | undefined> = { agentTurn: 3600, command: 600 };

/** The run's own limit. Many other errors mention some other timeout: a model request's, or a file lock's. */
const TIMED_OUT = /^(Error: )?(cron: job execution timed out|command timed out)/;

function causeOf({ issues: [issue] }: z.core.$ZodError): string {
  return issue?.path.length ? `its ${issue.path.join('.')} is missing or malformed` : 'it is not a JSON object';
}

/** A job, or why it cannot be read. */
export function readJob(value: unknown): OpenClawJob | string {
  const parsed = jobSchema.safeParse(value);
  if (!parsed.success) return causeOf(parsed.error);
  const { id, name, enabled, declarationKey, configRevision, schedule, state, payload } = parsed.data;
  const defaultTimeout = Object.hasOwn(DEFAULT_TIMEOUT, payload.kind) ? DEFAULT_TIMEOUT[payload.kind] : undefined;
  const objections = [
    declarationKey !== undefined && "it is one of OpenClaw's own jobs",
    defaultTimeout === undefined && `${oneLine(payload.kind, 40)} jobs take no limit`,
    payload.timeoutSeconds === 0 && 'its limit is switched off',
  ];
  return {
    host: OPENCLAW,
    jobId: id,
    job: oneLine(name ?? '', 100) || id,
    enabled: enabled !== false,
    schedule: schedule && scheduleOf(schedule),
    timeoutSeconds: payload.timeoutSeconds || null,
    defaultTimeoutSeconds: defaultTimeout ?? 3600,
    untunable: objections.find((objection) => objection !== false),
    internal: declarationKey !== undefined,
    lastRunAt: state?.lastRunAtMs,
    runningSince: state?.runningAtMs,
    payloadKind: payload.kind,
    revision: configRevision,
  };
}

function scheduleOf({
  expr,
  tz,
  everyMs,
  at,
}: NonNullable<z.output<typeof jobSchema>['schedule']>): HostSchedule | undefined {
  if (expr) return { cron: expr, zone: tz };
  if (everyMs) return { everyMs };
  return at && Date.parse(at) ? { at: Date.parse(at) } : undefined;
}

/** A run; undefined for a row that is not one, such as a skip; or why it cannot be read. */
export function readRun(value: unknown): RunFinished | undefined | string {
  const parsed = runSchema.safeParse(value);
  if (!parsed.success) return causeOf(parsed.error);
  const { jobId, jobName, action, status, error, errorReason, runAtMs, durationMs, model, usage } = parsed.data;
  if ((action ?? 'finished') !== 'finished' || status === 'skipped') return undefined;
  // `errorReason` also says "timeout" when it was the model request that timed out, so the text decides if there is any.
  const timedOut = error ? TIMED_OUT.test(error) : errorReason === 'timeout';
  const outcome: RunStatus = status === 'ok' ? 'ok' : timedOut ? 'timeout' : 'error';
  return {
    type: 'run.finished',
    job: oneLine(jobName ?? '', 100) || jobId,
    status: outcome,
    durationMs: durationMs ?? 0,
    // A gateway that fires a slot twice records two runs with one start, which differ in how long they took.
    run: `${OPENCLAW}:${jobId}:${runAtMs}:${durationMs ?? 0}`,
    startedAt: iso(runAtMs),
    host: OPENCLAW,
    jobId,
    error: outcome === 'ok' ? undefined : oneLine(error ?? status, 2000),
    usage:
      model || usage
        ? {
            model: model && oneLine(model, 100),
            inputTokens: usage?.input_tokens,
            outputTokens: usage?.output_tokens,
            cacheReadTokens: usage?.cache_read_tokens,
            cacheWriteTokens: usage?.cache_write_tokens,
          }
        : undefined,
  };
}

/** The rows that could be read. The others are reported in one warning, by the first of them. */
export function readable<T>(
  rows: { where: string; row: T | undefined | string }[],
  warn: (message: string) => void,
): T[] {
  const [first, ...more] = rows.filter(({ row }) => typeof row === 'string');
  if (first)
    warn(`${first.where}: left out, because ${first.row}.${more.length ? ` So were ${more.length} more.` : ''}`);
  return rows.flatMap(({ row }) => (row === undefined || typeof row === 'string' ? [] : [row]));
}
