// The detached process that sees one spawn through: its Run, its branch and its end.

import { messageOf, refusal } from '../../base/errors.ts';
import { resolvePath } from '../../base/files.ts';
import { ownProgram } from '../../base/own-program.ts';
import { oneLine } from '../../base/text.ts';
import type { Command, JobConfig } from '../../config/schema.ts';
import { declaredJob } from '../../config/workspace.ts';
import { execute } from '../../core/runs/execute.ts';
import type { RunFinished } from '../../core/runs/ledger.ts';
import type { Ending } from '../../core/runs/orphans.ts';
import { type ActiveRun, beginRun, finishRun } from '../../core/runs/run.ts';
import { type Stop, watchForStop } from '../../core/runs/stop.ts';
import type { Store } from '../../core/workspace/store.ts';
import { addWorktree, makeBranch } from './branch.ts';
import { finishSpawn, judgeSpawn } from './finish.ts';
import { FILES, spawnPath } from './folder.ts';
import { type SpawnKind, spawnKindNamed } from './kinds.ts';
import { type Spawn, spawnLedger } from './ledger.ts';
import { SPAWN_VARIABLE, spawnById } from './queries.ts';
import { refuse } from './report.ts';
import { readResult } from './result.ts';

/** The store as it would be if the config gave a job these settings too. */
function withSettings(store: Store, job: string, more: JobConfig): Store {
  const settings = declaredJob(store, job);
  const jobs = { ...store.config.jobs, [job]: { ...settings, ...more, env: { ...settings?.env, ...more.env } } };
  return { ...store, config: { ...store.config, jobs } };
}

/** Only the process that `startSpawn` started for this spawn gets past the first check. */
export async function workOn(store: Store, id: string): Promise<void> {
  const spawn = store.transact(() => spawnById(store, id));
  if (spawn?.state !== 'queued' || spawn.worker.pid !== process.pid)
    throw refusal(`${oneLine(id, 80)} is not waiting for this process. "loopkeeper spawn" starts one.`);

  const kind = spawnKindNamed(store.config, spawn.kind);
  if ('refused' in kind) return void refuse(store, spawn, kind.refused);
  const active = await beginRun(store, { job: spawn.job, command: `spawn ${id}` });
  if ('skip' in active) return void refuse(store, spawn, active.reason);
  store.append(spawnLedger, { type: 'spawn.running', spawn: id, kind: kind.name, run: active.record.run });

  const run = await runSpawn(store, spawn, kind, active);
  const result = readResult(store, spawn);
  const verdict = judgeSpawn(run, result?.verdict);
  if (verdict) await finishSpawn(store, spawnById(store, id) ?? spawn, verdict, result);
}

async function runSpawn(store: Store, spawn: Spawn, kind: SpawnKind, active: ActiveRun): Promise<RunFinished> {
  const { id, job, depth } = spawn;
  const base = kind.repo ? await checkOut(store, active, spawn, kind.repo) : { folder: store.home };
  if ('status' in base) return finishRun(store, active, () => base);
  const file = (name: string): string => spawnPath(store, id, name);
  const forSpawn = withSettings(store, job, {
    cwd: resolvePath(kind.cwd ?? '.', base.folder, store.env),
    stdoutFile: file(FILES.stdout),
    stderrFile: file(FILES.stderr),
    env: {
      [SPAWN_VARIABLE]: id,
      LOOPKEEPER_SPAWN_DEPTH: String(depth),
      LOOPKEEPER_SPAWN_DIR: spawnPath(store, id),
      LOOPKEEPER_TASK_FILE: file(FILES.task),
      LOOPKEEPER_RESULT_FILE: file(FILES.result),
    },
  });
  // The task's text is in no word of this. It is in a file, which is also the stdin that the command inherits.
  const command: Command =
    'command' in kind.runs
      ? kind.runs.command
      : [...ownProgram('loop-run'), kind.runs.loop, '--event', file(FILES.task), '--json'];
  const { run, flushed } = await execute(forSpawn, active, command, 'never');
  await flushed;
  return run;
}

/** The worktree, or how the Run ends without one. */
type CheckedOut = { folder: string } | Ending;

/** A large checkout is slow, so the kill switch is watched. */
async function checkOut(store: Store, active: ActiveRun, { id, kind }: Spawn, repo: string): Promise<CheckedOut> {
  const watch = watchForStop(store, active.record);
  try {
    const branch = await makeBranch(store, resolvePath(repo, store.home, store.env), id);
    store.append(spawnLedger, { type: 'spawn.branched', spawn: id, kind, branch });
    return { folder: await addWorktree({ ...store, signal: watch.signal }, branch, id) };
  } catch (failure) {
    const { status = 'error', error = store.redact(messageOf(failure)) } =
      (watch.signal.reason as Stop | undefined) ?? {};
    return { status, error, durationMs: watch.elapsedMs() };
  } finally {
    watch.end();
  }
}
