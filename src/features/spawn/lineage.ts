// Who is asking for a spawn: which run, and how deep in a chain of spawns that is.

import { treeOfRun } from '../../core/runs/orphans.ts';
import { holdsUs, RUN_VARIABLE } from '../../core/runs/process-tree.ts';
import { launchById, openRuns } from '../../core/runs/queries.ts';
import type { Store } from '../../core/workspace/store.ts';
import { spawnById, spawnOfRun } from './queries.ts';

export const SPAWN_VARIABLE = 'LOOPKEEPER_SPAWN_ID';

/** The depth of the spawn that a run is, or runs inside of; 0 for any other run. */
function depthOf(store: Store, start: string): number {
  const chain = new Set([start]);
  for (const run of chain) {
    const spawn = spawnOfRun(store, run) ?? spawnById(store, run);
    if (spawn) return spawn.depth;
    const launch = launchById(store, run);
    if (launch && 'parent' in launch && launch.parent) chain.add(launch.parent);
  }
  return 0;
}

/** Every sign counts and the deepest wins, so a spawn that clears its environment is no shallower for it. */
export function lineage(store: Store, given?: string): { parent?: string; depth: number } {
  const around = openRuns(store).filter((run) => holdsUs(treeOfRun(store, run)));
  const runs = [given, store.env[RUN_VARIABLE], ...around.map(({ run }) => run)].flatMap((run) => run || []);
  const depths = [...runs, store.env[SPAWN_VARIABLE] ?? ''].map((id) => depthOf(store, id));
  return { parent: runs[0], depth: 1 + Math.max(...depths) };
}
