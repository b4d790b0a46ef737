// The scratch files of commands that were killed. Nothing reads them, but nothing else would ever remove them.
import fs from 'node:fs';
import path from 'node:path';
import { DAY } from '../../base/clock.ts';
import { namesIn } from '../../base/files.ts';
import { count } from '../../base/format.ts';
import { statePath } from '../../config/workspace.ts';
import { openRuns } from '../../core/runs/queries.ts';
import type { Chore } from '../../kit/feature.ts';

const IN_STATE = /^(\..+\.\d+\.tmp|probe\.\d+)$/;

/** A run's pipes, and its files of usage, agents and routes. */
const IN_LOCKS = /^\d{8}T\d{9}-[0-9a-f]{6}\.([12]|usage\.json|agents\.jsonl|routes\.jsonl)$/;

/** Others write here too, so only the copies of our own two files are known to be ours. */
const IN_MEMORY = /^\.(feedback-proposals|applied-notes)\.md(\.bak)?\.\d+\.tmp$/;

export const removeLeftovers: Chore = async (store) => {
  if (store.configProblem) return [];
  const matching = (folder: string, pattern: RegExp): string[] =>
    namesIn(folder).flatMap((name) => (pattern.test(name) ? path.join(folder, name) : []));
  const found = [
    ...matching(statePath(store), IN_STATE),
    ...matching(statePath(store, 'locks'), IN_LOCKS),
    ...matching(store.memory, IN_MEMORY),
  ];
  const open = openRuns(store);
  const old = found.filter((file) => {
    const changedAt = fs.lstatSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
    return changedAt < store.realNow() - DAY && !open.some(({ run }) => path.basename(file).startsWith(run));
  });
  if (!store.dryRun) for (const file of old) fs.rmSync(file, { force: true, recursive: true });
  const verb = store.dryRun ? 'Would remove' : 'Removed';
  return old.length === 0 ? [] : [`${verb} ${count(old.length, 'scratch file')} that killed commands had left.`];
};
