// A row of OpenClaw's run history in our terms, and how the fields of any of its rows are read.
import * as z from 'zod/mini';
import { iso } from '../../../base/clock.ts';
import type { Result } from '../../../base/errors.ts';
import { oneLine } from '../../../base/text.ts';
import type { HostRun, HostSkip } from '../host.ts';
import { OPENCLAW } from './kind.ts';

/** A field that we can do without: absent, null and malformed all read as undefined. */
export const optionalField = <T extends z.ZodMiniType>(type: T) => z.catch(z.optional(type), undefined);

export const amountField = z.pipe(
  z.union([z.number(), z.pipe(z.string().check(z.regex(/^\d+(\.\d+)?$/)), z.transform(Number))]),
  z.number().check(z.gte(0), z.lte(4e15)),
);

export const id = z.string().check(z.regex(/^[^\s\p{Cc}-][^\p{Cc}]{0,199}$/u));

export function causeOf({ issues: [issue] }: z.core.$ZodError): string {
  return issue?.path.length ? `its ${issue.path.join('.')} is missing or malformed` : 'it is not a JSON object';
}

const runSchema = z.object({
  jobId: id,
  jobName: optionalField(z.string()),
  action: optionalField(z.string()),
  status: z.string(),
  completionStatus: optionalField(z.string()),
  delivered: optionalField(z.boolean()),
  deliveryError: optionalField(z.string()),
  error: optionalField(z.string()),
  errorReason: optionalField(z.string()),
  ts: optionalField(amountField),
  runAtMs: z.optional(amountField),
  durationMs: z.nullish(amountField),
  model: optionalField(z.string()),
  usage: optionalField(
    z.object({
      input_tokens: optionalField(amountField),
      output_tokens: optionalField(amountField),
      cache_read_tokens: optionalField(amountField),
      cache_write_tokens: optionalField(amountField),
    }),
  ),
});

type Row = z.output<typeof runSchema>;

/** The run's own limit. Many other errors mention some other timeout: a model request's, or a file lock's. */
const TIMED_OUT = /^(Error: )?(cron: job execution timed out|command timed out)/;

/** The codes by which the heartbeat, which carries a main session's jobs, says that this slot called for nothing. */
const ROUTINE_SKIPS = new Set([
  'quiet-hours',
  'empty-heartbeat-file',
  'no-tasks-due',
  'no-pending-event',
  'not-due',
  'min-spacing',
  'duplicate',
]);

/** OpenClaw has no field for a skip's code, and puts it in the error. */
export const skipOf = (error: string | undefined): Pick<HostSkip, 'why' | 'routine'> => ({
  why: oneLine(error ?? '', 2000) || 'it gave no reason',
  routine: ROUTINE_SKIPS.has(error?.replace(/^heartbeat skipped: /, '') ?? ''),
});

export const undelivered = (error: string | undefined): string =>
  `its result was not delivered${error ? `: ${error}` : ''}`;

/** Only a delivery that the operator declared best-effort has an error and has `succeeded` all the same. */
const wasLost = ({ completionStatus, delivered, deliveryError }: Row): boolean =>
  completionStatus === 'failed' || (Boolean(deliveryError) && delivered !== true && completionStatus !== 'succeeded');

function outcomeOf(row: Row): [HostRun['status'], error?: string] {
  const { status, error, errorReason, deliveryError } = row;
  if (status === 'ok') return wasLost(row) ? ['error', undelivered(deliveryError)] : ['ok'];
  // `errorReason` also says "timeout" when it was the model request that timed out, so the text decides if there is any.
  const timedOut = error ? TIMED_OUT.test(error) : errorReason === 'timeout';
  return [timedOut ? 'timeout' : 'error', error ?? status];
}

/** A run or a skip, or undefined for a row that ends nothing. */
export function readRun(value: unknown): Result<HostRun | HostSkip | undefined> {
  const parsed = runSchema.safeParse(value);
  if (!parsed.success) return { problem: causeOf(parsed.error) };
  const { jobId, jobName, action, ts, runAtMs, model, usage } = parsed.data;
  if ((action ?? 'finished') !== 'finished') return { value: undefined };
  const durationMs = parsed.data.durationMs ?? 0;
  const at = runAtMs ?? (ts === undefined ? undefined : ts - durationMs);
  if (at === undefined) return { problem: 'its runAtMs is missing or malformed' };
  if (parsed.data.status === 'skipped') return { value: { jobId, at, ...skipOf(parsed.data.error) } };
  const [status, error] = outcomeOf(parsed.data);
  const run: HostRun = {
    type: 'run.finished',
    job: oneLine(jobName ?? '', 100) || jobId,
    status,
    durationMs,
    // A gateway that fires a slot twice records two runs with one start, which differ in how long they took.
    run: `${OPENCLAW}:${jobId}:${at}:${durationMs}`,
    startedAt: iso(at),
    host: OPENCLAW,
    jobId,
    error: error && oneLine(error, 2000),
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
  return { value: run };
}
