// A Run's two ends: gate, lock and record as one step; then record and unlock as another.

import { setTimeout as sleep } from 'node:timers/promises';
import { iso, MINUTE, steadyMs } from '../../base/clock.ts';
import { messageOf } from '../../base/errors.ts';
import { bootId, identify } from '../../base/processes/processes.ts';
import type { Env } from '../../base/secrets/env-file.ts';
import { oneLine } from '../../base/text.ts';
import type { Fleet } from '../../config/features.ts';
import { JOB } from '../../config/keys/job.ts';
import type { Command } from '../../config/schema.ts';
import { declaredJob, namedSecrets, refreshConfig, type Workspace } from '../../config/workspace.ts';
import { nudgeAlerts } from '../alerts/nudge.ts';
import type { Grant } from '../fleet.ts';
import { askGate, type GateAnswer, recordSkip } from '../jobs/gate.ts';
import type { Skip } from '../jobs/gate-rules.ts';
import { declaredLimit, settingsOf } from '../jobs/limits.ts';
import { slotFor, slotObjection, type Trigger } from '../jobs/slots.ts';
import { nudgeListeners } from '../listeners.ts';
import { isMetered, witnessEarlierSpend } from '../money/budget.ts';
import type { Store } from '../workspace/store.ts';
import { evenWithout, isLockedAside, keepAside, mergeAside } from './aside.ts';
import { type RunFinished, totalOf } from './events.ts';
import { hasFailed } from './evidence.ts';
import { type JobLock, lockFile, tryLock } from './job-lock.ts';
import { runLedger } from './ledger.ts';
import { closeRun, type Ending, endingLine, endStrays } from './orphans.ts';
import { RUN_VARIABLE } from './process-tree.ts';
import { launchById, type OpenRun, openRuns } from './queries.ts';
import { newRunId, usagePath } from './run-files.ts';

export type RunRequest = {
  job: string;
  command: string;
  /** What it runs, where that is not the job's own command. */
  runs?: Command;
  force?: boolean;
  trigger?: Trigger;
  /** Its id, for a caller that may have to start the same run again without the record. */
  run?: string;
  remote?: true;
  /** A reason of the caller's own not to start. It is asked under the write lock, after the gate's. */
  objection?: () => Skip | undefined;
  /** Called with its id under the same hold of the lock, just before its start is recorded. */
  onStart?: (run: string) => void;
};

export type ActiveRun = { record: OpenRun; lock: JobLock };

type Passed = { answer: GateAnswer; lock: JobLock };

const WAIT_POLL_MS = 250;

export const alreadyRunning = (file: string): Skip => ({
  skip: 'running',
  reason: `it is already running or waiting: another process holds ${file}.`,
});

/** Starts a run unless the gate says no. A job that must wait its turn holds its own lock meanwhile, so triggers fold. */
export async function beginRun(store: Store, request: RunRequest): Promise<ActiveRun | Skip> {
  const { job, force, trigger } = request;
  const { lock: shared, after = [], waitMinutes = JOB.defaults.waitMinutes } = declaredJob(store, job) ?? {};
  const slot = trigger && (await slotFor(store, job, trigger));
  const notDue = (): Skip | undefined => (trigger && !force ? slotObjection(store, job, trigger, slot) : undefined);
  const { fleet } = store;
  const giveUp = steadyMs() + waitMinutes * MINUTE;
  const file = lockFile(store, job);
  let lock: JobLock | undefined;
  let giveUpOnFleet: number | undefined;

  function skipped(skip: Skip): Skip {
    recordSkip(store, job, skip);
    return skip;
  }

  /** Gives what the gate allows, with the lock taken. Undefined while it waits its turn. */
  function pass(): Passed | Skip | undefined {
    mergeAside(store);
    // Another machine may take the slot while this one waits.
    const early = lock && !fleet ? undefined : notDue();
    if (early) return early;
    const answer = askGate(store, job, { force, command: request.runs });
    witnessEarlierSpend(store, job, answer.spend);
    const objection = answer.objection ?? request.objection?.();
    giveUpOnFleet = fleet?.problem() ? (giveUpOnFleet ?? steadyMs() + fleet.patienceMs / 3) : undefined;
    const awaitsFleet = objection?.skip === 'fleet' && steadyMs() < (giveUpOnFleet ?? 0);
    const waits = awaitsFleet || (objection?.skip === 'waiting' && steadyMs() < giveUp);
    if (objection && !waits) return skipped(objection);

    lock ??= isLockedAside(store, job) ? undefined : tryLock(store, file);
    if (!lock) return skipped(alreadyRunning(file));
    if (!objection) return { answer, lock };
    if (!awaitsFleet) recordSkip(store, job, objection);
    lock.note({ run: 'waiting', boot: bootId(), wrapper: identify(process.pid) });
    return undefined;
  }

  /** `granted` is what the fleet has agreed to. */
  function attempt(granted?: { answer: GateAnswer; run: string }): ActiveRun | Skip | undefined {
    const passed = pass();
    if (!passed || 'skip' in passed) return passed;
    return startRun(
      store,
      { ...request, run: granted?.run ?? request.run },
      (granted ?? passed).answer,
      passed.lock,
      slot,
    );
  }

  async function attemptIn(fleet: Fleet): Promise<ActiveRun | Skip | undefined> {
    await fleet.lookToStart(store, job);
    if (fleet.problem()) return keptBy(fleet.unleased(store), store.transact(attempt));
    const passed = store.transact(pass);
    if (!passed || 'skip' in passed) return passed;
    const wanted = startLine(store, request, passed.answer, slot);
    passed.lock.note({ run: wanted.run, boot: wanted.boot, wrapper: wanted.wrapper });
    const grant = await fleet.take(store, wanted);
    if (!grant) return fleet.problem() ? undefined : attemptIn(fleet);
    let begun: ActiveRun | Skip | undefined;
    try {
      begun = store.transact(() => attempt({ answer: passed.answer, run: wanted.run }));
      return keptBy(grant.keep, begun);
    } finally {
      if (!begun || 'skip' in begun) grant.giveBack();
    }
  }

  let result: ActiveRun | Skip | undefined;
  try {
    for (;;) {
      const inTheWay = openRuns(store).filter(
        (run) => run.job === job || (shared && run.lock === shared) || after.includes(run.job),
      );
      for (const run of await endStrays(store, inTheWay)) store.warn(`${run.job}: ended run ${run.run}: ${run.error}.`);
      result = fleet ? await attemptIn(fleet) : store.transact(attempt);
      if (result) return result;
      await sleep(WAIT_POLL_MS);
      await refreshConfig(store);
    }
  } finally {
    if (!result || 'skip' in result) lock?.release();
  }
}

/** A run that has begun stays in touch with the fleet until its lock is released. */
export const keptBy = <Begun extends ActiveRun | Skip | undefined>(keep: Grant['keep'], begun: Begun): Begun =>
  begun && 'record' in begun ? { ...begun, lock: keep(begun.record, begun.lock) } : begun;

/** What the gate would say to this request, for a dry run. */
export async function previewGate(
  store: Store,
  { job, force, trigger, command }: Pick<RunRequest, 'job' | 'force' | 'trigger'> & { command?: Command },
): Promise<GateAnswer> {
  await store.fleet?.lookToStart(store, job);
  const answer = askGate(store, job, { force, command });
  const notDue = trigger && !force ? slotObjection(store, job, trigger, await slotFor(store, job, trigger)) : undefined;
  return { ...answer, objection: notDue ?? answer.objection };
}

function startLine(store: Store, request: RunRequest, { limits, hold }: GateAnswer, slot?: number): OpenRun {
  const { job, command, force } = request;
  const settings = declaredJob(store, job);
  const [run, boot, wrapper] = [request.run ?? newRunId(store.now()), bootId(), identify(process.pid)];
  const parent = store.env[RUN_VARIABLE] || undefined;
  const outer = parent === undefined ? undefined : launchById(store, parent);
  return {
    ts: iso(store.now()),
    type: 'run.started',
    job,
    run,
    command: oneLine(store.redact(command)),
    limits,
    ...hold,
    maxRunUsd: limits.maxRunUsd,
    metered: isMetered(store, job, outer?.type !== 'run.claimed' && outer?.metered) || undefined,
    slot: slot === undefined ? undefined : iso(slot),
    lock: settings?.lock,
    parent,
    forced: force || undefined,
    adHoc: settings ? undefined : true,
    remote: request.remote,
    boot,
    wrapper,
  };
}

export function startRun(
  store: Store,
  request: RunRequest,
  answer: GateAnswer,
  lock: JobLock,
  slot?: number,
): ActiveRun {
  const started = startLine(store, request, answer, slot);
  const { job, run, boot, wrapper, limits, billing } = started;
  const timeout = { declared: declaredLimit(store, job, 'timeoutSeconds'), tuned: limits.timeoutSeconds };
  const tunedCap = limits.maxRunUsd !== settingsOf(store, job).maxRunUsd && limits.maxRunUsd !== undefined;
  lock.note({ run, boot, wrapper, paid: billing === 'api' || undefined, timeout, tunedCap: tunedCap || undefined });
  request.onStart?.(run);
  store.append(runLedger, started);
  // Not sooner, or a start that could not be recorded would be taken for one that was made.
  lock.note({ at: store.now() });
  return { record: started, lock };
}

function release(lock: JobLock, finished: RunFinished): RunFinished {
  if (finished.realUsd) lock.note({ paid: true });
  lock.release();
  return finished;
}

function tellListeners(store: Store, run: RunFinished): void {
  // A job that has triggers of its own may have turned some away while it ran.
  const hasTriggers = declaredJob(store, run.job)?.on;
  const news = [hasFailed(run) && 'failure', totalOf(run, 'realUsd') && 'spend', hasTriggers && 'tick'] as const;
  nudgeListeners(store, ...news.filter((each) => typeof each === 'string'));
}

/** `ending` is worked out under the write lock, since a run's cost can depend on the runs before it. */
export function finishRun(store: Store, { record, lock }: ActiveRun, ending: (store: Store) => Ending): RunFinished {
  try {
    const finished = store.transact(() => release(lock, closeRun(store, record, ending(store))));
    // A run that met a limit of money has had that told already.
    if (hasFailed(finished) && finished.cause !== 'budget' && !store.isAside) nudgeAlerts(store, record.job);
    if (!store.isAside) tellListeners(store, finished);
    return finished;
  } catch (error) {
    // A record that cannot be written may still be read. If not, all that the job reported counts.
    const finished = evenWithout(store, (from) => endingLine(from, record, ending(from)));
    keepAside(store, finished);
    store.warn(`${messageOf(error)}\nThe end of ${record.job}'s run is recorded later.`);
    return release(lock, finished);
  }
}

/** The caller's environment, plus what the job declares and what tells it its limits. */
export function jobEnv(workspace: Workspace, run: OpenRun): Env {
  const { env, secrets } = settingsOf(workspace, run.job);
  const { timeoutSeconds, maxOutputTokens, maxRunUsd } = run.limits;
  return {
    ...workspace.env,
    ...env,
    ...namedSecrets(workspace, secrets),
    ...(maxOutputTokens === null ? {} : { CLAUDE_CODE_MAX_OUTPUT_TOKENS: String(maxOutputTokens) }),
    LOOPKEEPER_HOME: workspace.home,
    LOOPKEEPER_JOB: run.job,
    [RUN_VARIABLE]: run.run,
    LOOPKEEPER_USAGE_FILE: usagePath(workspace, run),
    // Undefined also hides the limits of a job that wraps this one.
    LOOPKEEPER_TIMEOUT_SECONDS: timeoutSeconds?.toString(),
    LOOPKEEPER_MAX_OUTPUT_TOKENS: maxOutputTokens?.toString(),
    LOOPKEEPER_MAX_RUN_USD: maxRunUsd?.toString(),
  };
}
