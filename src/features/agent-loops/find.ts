// The run or the loop that the operator names.

import { usageError } from '../../base/errors.ts';
import { some } from '../../base/format.ts';
import { didYouMean } from '../../base/suggest.ts';
import { oneLine } from '../../base/text.ts';
import type { Workspace } from '../../config/workspace.ts';
import { EXECUTIVE } from '../../core/jobs/builtin-loops.ts';
import { type Launch, launchById, launchesCalled } from '../../core/runs/queries.ts';
import type { Store } from '../../core/workspace/store.ts';
import { isAgent } from './agent-loops.ts';
import { loopsFolder } from './loops-folder.ts';
import { type LoopRun, loopRunById } from './queries.ts';

/** By its id, its short id, or enough of its start. */
export function findRun(store: Store, given: string): Launch {
  const text = given.trim();
  const matches = text === '' ? [] : [launchById(store, text) ?? launchesCalled(store, text, 6)].flat();
  if (matches.length > 1) {
    throw usageError(
      `"${text}" names several runs: ${some(
        matches.map(({ run }) => run),
        5,
      )}. Give more of the id.`,
    );
  }
  if (!matches[0]) throw usageError(`No run has the id "${oneLine(text, 60)}". "loopkeeper runs" lists them.`);
  return matches[0];
}

export function findLoopRun(store: Store, given: string): LoopRun {
  const { run, job } = findRun(store, given);
  const found = loopRunById(store, run);
  if (!found) throw usageError(`${run} is a run of ${job}, which is not an agent loop.`);
  return found;
}

export function requireAgent(workspace: Workspace, name: string): string {
  if (isAgent(workspace, name)) return name;
  const hint = didYouMean(name, [...Object.keys(workspace.loops), EXECUTIVE]);
  throw usageError(`There is no loop called "${oneLine(name, 80)}" in ${loopsFolder(workspace.home)}.${hint}`);
}

export const looksLikeRunId = (word: string): boolean => /^(\d{8}T\d{9}-)?[\da-f]{6}$/.test(word);

/** Whether a word that could be something else is the id or the short id of an agent's run. */
export const namesARun = (store: Store, word: string): boolean =>
  looksLikeRunId(word) && launchesCalled(store, word, 2).some(({ run }) => loopRunById(store, run));
