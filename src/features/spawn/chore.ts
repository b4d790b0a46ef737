import type { Chore } from '../../kit/feature.ts';
import { pollSpawns } from './poll.ts';
import { pruneBranches } from './prune.ts';

export const closeLostSpawns: Chore = async (store) =>
  (await pollSpawns(store)).closed.map(
    ({ id, state, why }) =>
      `${store.dryRun ? 'Would close' : 'Closed'} the spawn ${id} as ${state}${why ? `: ${why}` : ''}.`,
  );

/** Nothing is deleted while the config has a mistake. */
export const pruneSpawnBranches: Chore = async (store, signal) =>
  store.configProblem ? [] : pruneBranches(store, signal);
