// Starting and ending a run without the record. Its lock file, and its lines that wait aside, are all that is known then.
import fs from 'node:fs';
import path from 'node:path';
import { SECOND } from '../../base/clock.ts';
import { allows, namesIn } from '../../base/files.ts';
import { ageOf, bootId, isAlive } from '../../base/processes/processes.ts';
import { statePath, type Workspace } from '../../config/workspace.ts';
import { askGate } from '../jobs/gate.ts';
import type { Skip } from '../jobs/gate-rules.ts';
import { graceFor } from '../jobs/limits.ts';
import { slotFor, slotObjection } from '../jobs/slots.ts';
import { pauseOver } from '../workspace/kill-switch.ts';
import type { Store } from '../workspace/store.ts';
import { inSpareFolder, isLockedAside, lastStartAside } from './aside.ts';
import { type Holder, holderOf, type JobLock, lockFile, tryLock } from './job-lock.ts';
import { endTree, treeOf } from './process-tree.ts';
import { type ActiveRun, alreadyRunning, keptBy, type RunRequest, startRun } from './run.ts';

function lastHolder(workspace: Workspace, job: string): Holder | undefined {
  const file = lockFile(workspace, job);
  return allows(file, fs.constants.R_OK) ? holderOf(file) : undefined;
}

/** Ends a job whose wrapper has died, if its time limit or the kill switch says so. */
async function endStrayAside(workspace: Workspace, job: string): Promise<void> {
  const holder = lastHolder(workspace, job);
  if (holder?.boot !== bootId() || !holder.leader || !isAlive(holder.leader) || isAlive(holder.wrapper)) return;
  const ranMs = ageOf(holder.leader) ?? workspace.realNow() - (holder.at ?? Infinity);
  if (pauseOver(workspace, job)?.drain !== false && ranMs <= (holder.timeout?.tuned ?? Infinity) * SECOND) return;
  const { run, wrapper, leader } = holder;
  const tree = treeOf({ run, wrapper, leader, lockFile: lockFile(workspace, job), watched: false });
  await endTree(tree, graceFor(workspace, job));
}

export async function endStraysAside(workspace: Workspace): Promise<void> {
  const locks = namesIn(statePath(workspace, 'locks')).filter((name) => name.endsWith('.lock'));
  await Promise.all(locks.map((name) => endStrayAside(workspace, path.basename(name, '.lock'))));
}

function lockAnywhere(workspace: Workspace, job: string): JobLock | undefined {
  const file = lockFile(workspace, job);
  if (isLockedAside(workspace, job)) return undefined;
  try {
    return tryLock(workspace, file);
  } catch {
    return inSpareFolder(workspace, (folder) => tryLock(workspace, path.join(folder, path.basename(file))));
  }
}

/** `store` is one that is aside. */
export async function beginRunAside(store: Store, request: RunRequest): Promise<ActiveRun | Skip> {
  const { job, force, trigger } = request;
  // The kill switch may have been set on another machine. A ledger that cannot be sent is no reason to stop the job.
  await store.fleet?.look(store).catch(() => {});
  await endStrayAside(store, job);
  const last = lastHolder(store, job);
  const slot = trigger && (await slotFor(store, job, trigger));
  const answer = askGate(store, job, { force });
  const lastBegan = Math.max(last?.at ?? 0, lastStartAside(store, job));
  const objection =
    (trigger && !force ? slotObjection(store, job, trigger, slot, lastBegan) : undefined) ?? answer.objection;
  if (objection) return objection;
  const lock = lockAnywhere(store, job);
  if (!lock) return alreadyRunning(lockFile(store, job));
  const { limits } = answer;
  const timeoutSeconds = last?.timeout?.declared === limits.timeoutSeconds ? last.timeout.tuned : limits.timeoutSeconds;
  const begun = startRun(store, request, { ...answer, limits: { ...limits, timeoutSeconds } }, lock, slot);
  return store.fleet ? keptBy(store.fleet.unleased(store), begun) : begun;
}
