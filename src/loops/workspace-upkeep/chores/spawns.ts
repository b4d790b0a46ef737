import { pollSpawns } from '../../../runs/spawn/poll.ts';
import { pruneBranches, pruneFolders } from '../../../runs/spawn/prune.ts';
import type { Chore } from './chore.ts';

const closeOrphans: Chore = async (store) =>
  (await pollSpawns(store)).closed.map(
    ({ id, state, why }) => `Closed the helper ${id} as ${state}${why ? `: ${why}` : ''}.`,
  );

/** Nothing is deleted while the config has a mistake. */
const prune: Chore = async (store, signal) =>
  store.configProblem ? [] : [...(await pruneBranches(store, signal)), ...(signal?.aborted ? [] : pruneFolders(store))];

export const spawnsChores: Chore[] = [closeOrphans, prune];
