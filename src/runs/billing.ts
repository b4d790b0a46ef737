// From what a job printed and wrote to what its run is charged.
import fs from 'node:fs';
import { messageOf } from '../store/errors.ts';
import { readRange, sizeOf } from '../store/files.ts';
import { lastOfSession, type OpenRun } from '../store/ledgers/run-queries.ts';
import type { Charge, RunFinished } from '../store/ledgers/runs.ts';
import type { Store } from '../store/store.ts';
import { chargeFor } from './budget.ts';
import { usagePath } from './run-files.ts';
import { type Call, meter, readCalls } from './usage.ts';

const LARGEST_USAGE = 16 << 20;

/** `whole` is false when some of what the job used is missing from `calls`. */
export type Used = { calls: Call[]; whole: boolean };

/** Reads a usage file from a byte offset on. What cannot be read is reported. */
export function readUsage(store: Store, file: string, from = 0): Used {
  try {
    const length = sizeOf(file) - from;
    if (length > LARGEST_USAGE) throw new Error(`${file} has over ${LARGEST_USAGE >> 20} MB`);
    const { calls, problems } = readCalls(new TextDecoder().decode(readRange(file, from, length)));
    if (problems[0]) store.warn(`${file}:${problems[0]}. That usage is not counted.`);
    return { calls, whole: problems.length === 0 };
  } catch (error) {
    store.warn(`The job's usage is not counted: ${messageOf(error)}`);
    return { calls: [], whole: false };
  }
}

/** What a run wrote to $LOOPKEEPER_USAGE_FILE, if it wrote anything. */
export function usageOf(store: Store, run: OpenRun): Used | undefined {
  const file = usagePath(store, run);
  return fs.existsSync(file) ? readUsage(store, file) : undefined;
}

/** `finished` is false for a run that was killed, which may have spent more than it had reported by then. */
export function bill(
  store: Store,
  run: OpenRun,
  { calls, whole }: Used,
  finished: boolean,
): Charge & Pick<RunFinished, 'usage' | 'session'> {
  const { costUsd, ...used } = meter(calls, run.run, (session) => lastOfSession(store, session));
  const complete = finished && whole && calls.every((call) => call.costUsd !== undefined);
  const charge = chargeFor(store, run.job, run, costUsd === undefined ? undefined : { costUsd, complete });
  // It has used a model, so even with no billing its cost is unknown, and not nothing.
  const usedAModel = calls.length > 0 || !whole;
  return { ...(usedAModel ? { cost: 'unknown' } : {}), ...charge, ...used };
}
