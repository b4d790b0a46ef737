// Deleting the branches of helpers that ended long ago.
import fs from 'node:fs';
import { DAY } from '../../store/clock.ts';
import { messageOf } from '../../store/errors.ts';
import { spawnsWithBranch } from '../../store/ledgers/spawn-queries.ts';
import { type Spawn, type SpawnBranch, spawnLedger } from '../../store/ledgers/spawns.ts';
import type { Store } from '../../store/store.ts';
import { deleteBranch, inspectBranch } from './branch.ts';

const KEPT_DAYS = { done: 7, failed: 30 };

/** Only the ledger says which branches are ours: a name alone never does. Gives a sentence for each thing done. */
export async function pruneBranches(store: Store, signal?: AbortSignal): Promise<string[]> {
  const said: string[] = [];
  for (const spawn of spawnsWithBranch(store)) {
    const { state, endedAt, branch } = spawn;
    if (signal?.aborted || !branch || !endedAt || (state !== 'done' && state !== 'failed')) continue;
    // A repository that is not there may only be unmounted.
    if (store.now() - Date.parse(endedAt) < KEPT_DAYS[state] * DAY || !fs.existsSync(branch.repo)) continue;
    try {
      said.push(...(await pruneOne(store, spawn, branch, `it was ${state} over ${KEPT_DAYS[state]} days ago`)));
    } catch (error) {
      store.warn(`The branch ${branch.name} was not pruned: ${messageOf(error)}`);
    }
  }
  return said;
}

async function pruneOne(store: Store, { id, kind }: Spawn, branch: SpawnBranch, why: string): Promise<string[]> {
  const about = { spawn: id, kind, branch };
  const named = `${branch.name} in ${branch.repo}`;
  const now = await inspectBranch(store, branch);
  if (now?.checkedOut) return [];
  if (!now || now.commit !== branch.commit) {
    const cause = now ? 'it is not at the commit where its helper left it' : 'it is gone';
    store.append(spawnLedger, { type: 'spawn.disowned', ...about, why: cause });
    return now ? [`Left the branch ${named} for good, since ${cause}.`] : [];
  }
  if (!store.dryRun) await deleteBranch(store, branch);
  store.append(spawnLedger, { type: 'spawn.pruned', ...about, why });
  return [`Pruned the branch ${named}, which was at ${now.commit.slice(0, 12)}: ${why}.`];
}
