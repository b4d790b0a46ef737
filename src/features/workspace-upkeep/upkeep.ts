import fs from 'node:fs';
import path from 'node:path';
import { DAY } from '../../base/clock.ts';
import { attempt } from '../../base/errors.ts';
import { namesIn } from '../../base/files.ts';
import { count } from '../../base/format.ts';
import { loadAll } from '../../config/features.ts';
import { statePath } from '../../config/workspace.ts';
import type { Skip } from '../../core/jobs/gate-rules.ts';
import { openRuns } from '../../core/runs/queries.ts';
import { today } from '../../core/workspace/memory.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { Chore, ChoreStage } from '../../kit/feature.ts';
import { asRun, type Work } from '../../kit/loop.ts';
import { type Backup, backUp } from '../backup/backup.ts';
import { UPKEEP } from '../backup/listing.ts';
import { isOwnDigest, pruneBrain } from '../memory/brain/retention.ts';

export const DIGEST_DAYS = 30;

export type UpkeepResult = Work & {
  chores: string[];
  backup: Backup | undefined;
  removedDigests: string[];
  prunedPages: string[];
};

export function workspaceUpkeep(
  store: Store,
  { to, force }: { to?: string; force?: boolean } = {},
): Promise<UpkeepResult | Skip> {
  async function work(signal?: AbortSignal): Promise<UpkeepResult> {
    const faults: string[] = [];
    const chores: string[] = [];
    async function doChores(stage: ChoreStage): Promise<void> {
      for (const chore of await loadAll(store.features.manifests.flatMap((each) => each.chores?.[stage] ?? [])))
        if (!signal?.aborted) chores.push(...((await attempt(faults, () => chore(store, signal))) ?? []));
    }
    await doChores('update');
    await doChores('seal');
    const backup = await attempt(faults, () => backUp(store, faults, to, signal));
    // Nothing is deleted that the backup has just failed to save, or on the word of a config that may be out of date.
    const mayDelete = faults.length === 0 && !store.configProblem && !signal?.aborted;
    if (mayDelete) await doChores('prune');
    const removedDigests = (mayDelete && (await attempt(faults, () => removeOldDigests(store)))) || [];
    const prunedPages = (mayDelete && (await attempt(faults, () => pruneBrain(store, signal)))?.pages) || [];
    const idle = !backup && chores.length + removedDigests.length + prunedPages.length === 0;
    return { chores, backup, removedDigests, prunedPages, faults: faults.map(store.redact), idle };
  }
  return asRun(store, UPKEEP, work, force);
}

function removeOldDigests(store: Store): string[] {
  const oldest = Date.parse(today(store)) - DIGEST_DAYS * DAY;
  const old = namesIn(store.memory).filter(
    (name) =>
      Date.parse(isOwnDigest(name)?.date ?? '') < oldest && fs.lstatSync(path.join(store.memory, name)).isFile(),
  );
  if (!store.dryRun) for (const name of old) fs.rmSync(path.join(store.memory, name), { force: true });
  return old;
}

const IN_STATE = /^(\..+\.\d+\.tmp|probe\.\d+)$/;

/** A run's pipes, and its files of usage, agents and routes. */
const IN_LOCKS = /^\d{8}T\d{9}-[0-9a-f]{6}\.([12]|usage\.json|agents\.jsonl|routes\.jsonl)$/;

/** Others write here too, so only the copies of our own two files are known to be ours. */
const IN_MEMORY = /^\.(feedback-proposals|applied-notes)\.md(\.bak)?\.\d+\.tmp$/;

/** The scratch files of commands that were killed. Nothing reads them, but nothing else would ever remove them. */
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
