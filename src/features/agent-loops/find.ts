// The run or the loop that the operator names.

import { usageError } from '../../base/errors.ts';
import { didYouMean } from '../../base/suggest.ts';
import { oneLine } from '../../base/text.ts';
import { isAgent } from '../../config/features.ts';
import type { Workspace } from '../../config/workspace.ts';
import { findRun, launchesCalled } from '../../core/runs/queries.ts';
import type { Store } from '../../core/workspace/store.ts';
import { loopsFolder } from './loops-folder.ts';
import { type LoopRun, loopRunById } from './queries.ts';

export function findLoopRun(store: Store, given: string): LoopRun {
  const { run, job } = findRun(store, given);
  const found = loopRunById(store, run);
  if (!found) throw usageError(`${run} is a run of ${job}, which is not an agent loop.`);
  return found;
}

export function requireAgent(workspace: Workspace, name: string): string {
  if (isAgent(workspace, name)) return name;
  const hint = didYouMean(name, Object.keys(workspace.agents));
  throw usageError(`There is no loop called "${oneLine(name, 80)}" in ${loopsFolder(workspace.home)}.${hint}`);
}

export const looksLikeRunId = (word: string): boolean => /^(\d{8}T\d{9}-)?[\da-f]{6}$/.test(word);

/** Whether a word that could be something else is the id or the short id of an agent's run. */
export const namesARun = (store: Store, word: string): boolean =>
  looksLikeRunId(word) && launchesCalled(store, word, 2).some(({ run }) => loopRunById(store, run));
