import fs from 'node:fs';
import path from 'node:path';
import { DAY } from '../../base/clock.ts';
import { attempt } from '../../base/errors.ts';
import { namesIn } from '../../base/files.ts';
import { loadAll } from '../../config/features.ts';
import type { Skip } from '../../core/jobs/gate-rules.ts';
import { today } from '../../core/workspace/memory.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { ChoreStage } from '../../kit/feature.ts';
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
