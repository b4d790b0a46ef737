// Finding and ending all that a run has started.

import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { steadyMs } from '../../base/clock.ts';
import { tryTo } from '../../base/errors.ts';
import { HAS_PROC, liveProcesses, type Process, type ProcessId, sendSignal } from '../../base/processes/processes.ts';
import { holderOf, LOCK_FD } from './job-lock.ts';

/** Set for every job. It is how a child that has left the job's session is still recognised. */
export const RUN_VARIABLE = 'LOOPKEEPER_RUN_ID';

const POLL_MS = 25;

/** A process that SIGKILL has not ended by now is stuck in the kernel, or is not ours to end. */
const AFTER_KILL_MS = 5000;

export type TreeRoot = {
  run: string;
  wrapper: ProcessId;
  leader: ProcessId | undefined;
  /** Processes that have been seen to be the run's. */
  known?: readonly ProcessId[];
  lockFile: string;
  /** We have watched the leader all its life, so its pid cannot have been given to a stranger's session. */
  watched: boolean;
};

/** Lists the run's live processes. It remembers them, so one is not lost when its parent dies. */
export type ProcessTree = () => Process[];

export function treeOf({ run, wrapper, leader, known: given = [], lockFile, watched }: TreeRoot): ProcessTree {
  const key = ({ pid, start }: ProcessId): string => `${pid} ${start}`;
  const known = new Set([leader ?? [], given].flat().map(key));
  let ownsGroup = watched;

  /** `setsid` and a double fork cut every tie but the environment, and `env -i` every tie but the lock. */
  function isMarked({ pid, start }: Process): boolean {
    if (!HAS_PROC || Number(start) < Number(wrapper.start)) return false;
    const environ = tryTo(() => fs.readFileSync(`/proc/${pid}/environ`));
    // What an earlier run left running has the same lock file open.
    if (environ?.includes(`${RUN_VARIABLE}=`)) return environ.includes(`${RUN_VARIABLE}=${run}\0`);
    const inherited = tryTo(() => fs.readlinkSync(`/proc/${pid}/fd/${LOCK_FD}`));
    return (
      inherited !== undefined && inherited === tryTo(() => fs.realpathSync(lockFile)) && holderOf(lockFile)?.run === run
    );
  }

  return () => {
    const others = liveProcesses().filter((found) => key(found) !== key(wrapper));
    ownsGroup ||= others.some((found) => leader && key(found) === key(leader));
    const members = new Set(
      others.filter((found) => known.has(key(found)) || (ownsGroup && found.group === leader?.pid) || isMarked(found)),
    );
    // A Set's loop also visits what is added during it, so this reaches every descendant.
    for (const member of members) {
      known.add(key(member));
      for (const child of others) if (child.parent === member.pid) members.add(child);
    }
    return [...members];
  };
}

export const holdsUs = (tree: ProcessTree): boolean => tree().some(({ pid }) => pid === process.pid);

/** The tree's processes that remain after waiting up to `ms` for all to go. `meanwhile` sees each poll. */
export async function awaitTree(
  tree: ProcessTree,
  ms: number,
  meanwhile?: (members: Process[]) => void,
): Promise<Process[]> {
  const deadline = steadyMs() + ms;
  for (;;) {
    // A job may run one of our commands that ends runs. That command has to live to record what it did.
    const members = tree().filter(({ pid }) => pid !== process.pid);
    meanwhile?.(members);
    if (members.length === 0 || steadyMs() >= deadline) return members;
    await sleep(POLL_MS);
  }
}

/** Sends SIGTERM to the tree, and SIGKILL to what is left after the grace. Gives those that outlived both. */
export async function endTree(tree: ProcessTree, inGrace: () => boolean): Promise<Process[]> {
  // Only those alive now get SIGTERM: what they start in order to clean up has the grace too.
  const asked = await awaitTree(tree, 0);
  for (const { pid } of asked) sendSignal(pid, 'SIGTERM');
  for (const { pid } of asked) sendSignal(pid, 'SIGCONT');
  let left = asked;
  while (left.length > 0 && inGrace()) left = await awaitTree(tree, POLL_MS);
  if (left.length === 0) return [];
  return awaitTree(tree, AFTER_KILL_MS, (members) => {
    for (const { pid } of members) sendSignal(pid, 'SIGKILL');
  });
}
