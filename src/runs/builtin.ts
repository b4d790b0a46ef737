import { BUILTIN_LOOPS } from '../store/builtin-loops.ts';
import { fault, messageOf } from '../store/errors.ts';
import { openRuns } from '../store/ledgers/run-queries.ts';
import { runLedger } from '../store/ledgers/runs.ts';
import type { Store } from '../store/store.ts';
import { oneLine } from '../store/text.ts';
import { askGate, doneToday } from './gate.ts';
import type { Skip } from './gate-rules.ts';
import type { Ending } from './orphans.ts';
import { RUN_VARIABLE } from './process-tree.ts';
import { beginRun, finishRun } from './run.ts';
import { type Stop, watchForStop } from './stop.ts';

/** `idle` when there was nothing to do; `faults` for what failed without stopping the rest. */
export type Work = { idle: boolean; faults: string[] };

/** Does a built-in loop's work as a Run in this process, or inside the `loop-run` that wraps it under its own name. */
export async function asRun<T extends Work>(
  store: Store,
  job: string,
  work: (signal?: AbortSignal) => Promise<T>,
  force = false,
): Promise<T | Skip> {
  const oncePerDay = BUILTIN_LOOPS[job]?.oncePerDay;
  if (store.dryRun) return askGate(store, job, force).objection ?? work();
  const objection = (): Skip | undefined => (oncePerDay && !force ? doneToday(store, job) : undefined);
  const workAndNote = async (signal?: AbortSignal): Promise<T> => {
    const result = await work(signal);
    if (oncePerDay && result.faults.length === 0 && !signal?.aborted)
      store.append(runLedger, { type: 'loop.done', job });
    return result;
  };
  if (openRuns(store).some((run) => run.job === job && run.run === store.env[RUN_VARIABLE])) {
    return objection() ?? workAndNote();
  }

  const run = await beginRun(store, { job, command: job, objection, force });
  if ('skip' in run) return run;

  const watch = watchForStop(store, run.record);
  const finish = (failure: string | undefined, idle = false): void => {
    const stop = failure ? watch.lookNow() : (watch.signal.reason as Stop | undefined);
    const error = stop?.error ?? failure;
    const ending: Ending = {
      status: stop?.status ?? (error ? 'error' : 'ok'),
      durationMs: watch.elapsedMs(),
      error: error && oneLine(store.redact(error)),
      idle: (idle && !error) || undefined,
    };
    watch.end();
    finishRun(store, run, () => ending);
    if (stop) throw fault(`${job} was stopped: ${stop.error}.`);
  };

  let result: T;
  try {
    result = await workAndNote(watch.signal);
  } catch (error) {
    finish(messageOf(error));
    throw error;
  }
  finish(result.faults[0], result.idle);
  return result;
}
