// `--detach`: the work goes on in a process of its own, outside whatever Run started it.
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND, steadyMs } from '../../base/clock.ts';
import { spawnDetached } from '../../base/own-program.ts';
import type { Workspace } from '../../config/workspace.ts';
import type { Store } from '../workspace/store.ts';
import { RUN_VARIABLE } from './process-tree.ts';
import { openRuns } from './queries.ts';

const LEFT_RUN = 'LOOPKEEPER_DETACHED_FROM';
const LONGEST_WAIT_MS = 30 * SECOND;

/** Starts a loop and gives its pid. How it ends is on record as its own Run. */
export function detach(workspace: Workspace, loop: string, flags: readonly string[]): number | undefined {
  return spawnDetached(workspace, loop, flags, { env: { [LEFT_RUN]: workspace.env[RUN_VARIABLE] ?? 'none' } });
}

/** A loop that was detached from a Run under its own name has to wait for that to end, or it would fold into it. */
export async function outliveParent(store: Store, loop: string): Promise<void> {
  const giveUp = steadyMs() + LONGEST_WAIT_MS;
  while (steadyMs() < giveUp && openRuns(store).some(({ job, run }) => job === loop && run === store.env[LEFT_RUN])) {
    store.close();
    await sleep(100);
  }
}

/** Whoever detaches a loop never sees it fail, and may well start it again and again. */
export const wasDetached = ({ env }: Workspace): boolean => env[LEFT_RUN] !== undefined;
