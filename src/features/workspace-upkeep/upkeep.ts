import fs from 'node:fs';
import path from 'node:path';
import { DAY } from '../../base/clock.ts';
import type { Skip } from '../../core/jobs/gate-rules.ts';
import { today } from '../../core/workspace/daily-memory.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { Chore } from '../../kit/chore.ts';
import { asRun, type Work } from '../../kit/loop.ts';
import { updateBreaker } from '../alerts/chore.ts';
import { attempt, type Backup, backUp } from '../backup/backup.ts';
import { namesIn } from '../backup/copy.ts';
import { UPKEEP } from '../backup/manifest.ts';
import { recordEquilibrium, updateThresholds } from '../equilibrium/chore.ts';
import { removeLeftovers } from '../jobs/chore.ts';
import { isOwnDigest, pruneBrain } from '../memory/brain/retention.ts';
import { archiveLedgers, sealDaily } from '../proofs/chore.ts';
import { closeLostHelpers, pruneHelperBranches } from '../spawn/chore.ts';
import { pruneFolders } from '../spawn/prune.ts';
import { findStaleLines } from '../stale/chore.ts';
import { updateTrust } from '../trust/chore.ts';

export const DIGEST_DAYS = 30;

/** `others` are the chores of other loops, whose code this one does not share. */
const choresInOrder = (others: readonly Chore[]): Chore[] => [
  closeLostHelpers,
  pruneHelperBranches,
  updateTrust,
  // Before the snapshot, so that it is judged by today's thresholds.
  updateThresholds,
  recordEquilibrium,
  updateBreaker,
  findStaleLines,
  removeLeftovers,
  ...others,
  // After all that writes, so that the seal covers it, and before the backup, which then holds the seal.
  sealDaily,
  archiveLedgers,
];

export type UpkeepResult = Work & {
  chores: string[];
  backup: Backup | undefined;
  removedDigests: string[];
  prunedPages: string[];
};

export function workspaceUpkeep(
  store: Store,
  { to, force, others = [] }: { to?: string; force?: boolean; others?: Chore[] } = {},
): Promise<UpkeepResult | Skip> {
  async function work(signal?: AbortSignal): Promise<UpkeepResult> {
    const faults: string[] = [];
    const chores: string[] = [];
    for (const chore of choresInOrder(others))
      if (!signal?.aborted) chores.push(...((await attempt(faults, () => chore(store, signal))) ?? []));
    const backup = await attempt(faults, () => backUp(store, faults, to, signal));
    // Nothing is deleted that the backup has just failed to save, or on the word of a config that may be out of date.
    const mayDelete = faults.length === 0 && !store.configProblem && !signal?.aborted;
    if (mayDelete) chores.push(...((await attempt(faults, () => pruneFolders(store))) ?? []));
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
