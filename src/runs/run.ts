// A Run's two ends: gate, lock and record as one step; then record and unlock as another.
import { launchById, type OpenRun, openRuns } from '../store/ledgers/run-queries.ts';
import { type RunFinished, runLedger } from '../store/ledgers/runs.ts';
import type { Store } from '../store/store.ts';
import { oneLine } from '../store/text.ts';
import { declaredJob } from '../store/workspace.ts';
import { askGate, newRunId, recordSkip } from './gate.ts';
import type { Skip } from './gate-rules.ts';
import { type JobLock, lockFile, tryLock } from './job-lock.ts';
import { closeRun, type Ending, endStrays } from './orphans.ts';
import { bootId, identify } from './processes.ts';

export type Request = { job: string; command: string; force?: boolean; builtin?: true };

export type ActiveRun = { record: OpenRun; lock: JobLock };

export async function beginRun(store: Store, request: Request): Promise<ActiveRun | Skip> {
  const { job, force, builtin } = request;
  const earlier = openRuns(store).filter((run) => run.job === job);
  for (const { run, error } of await endStrays(store, earlier)) store.warn(`${job}: ended run ${run}: ${error}.`);

  return store.transact(() => {
    const { objection, limits, hold } = askGate(store, job, force);
    const file = lockFile(store, job);
    const lock = objection ? undefined : tryLock(store, file);
    if (!lock) {
      const skip = objection ?? { skip: 'running', reason: `it is already running: another process holds ${file}.` };
      recordSkip(store, job, skip);
      return skip;
    }
    const holder = { run: newRunId(store.now()), boot: bootId(), wrapper: identify(process.pid) };
    try {
      lock.note(holder);
      store.append(runLedger, {
        type: 'run.started',
        job,
        run: holder.run,
        command: oneLine(store.redact(request.command)),
        limits,
        ...hold,
        forced: force || undefined,
        adHoc: builtin || declaredJob(store, job) ? undefined : true,
        builtin,
        boot: holder.boot,
        wrapper: holder.wrapper,
      });
    } catch (error) {
      lock.release();
      throw error;
    }
    return { record: launchById(store, holder.run) as OpenRun, lock };
  });
}

/** `ending` is worked out under the write lock, since a run's cost can depend on the runs before it. */
export function finishRun(store: Store, { record, lock }: ActiveRun, ending: () => Ending): RunFinished {
  return store.transact(() => {
    try {
      return closeRun(store, record, ending());
    } finally {
      lock.release();
    }
  });
}
