import fs from 'node:fs';
import path from 'node:path';
import { isOwnDigest, pruneBrain } from '../../adapters/brain/retention.ts';
import { asRun, type Work } from '../../runs/builtin.ts';
import type { Skip } from '../../runs/gate-rules.ts';
import { DAY } from '../../store/clock.ts';
import { today } from '../../store/daily-memory.ts';
import type { Store } from '../../store/store.ts';
import { attempt, type Backup, backUp } from './backup.ts';
import { attentionChores } from './chores/attention.ts';
import type { Chore } from './chores/chore.ts';
import { equilibriumChores } from './chores/equilibrium.ts';
import { removeLeftovers } from './chores/leftovers.ts';
import { proofsChores } from './chores/proofs.ts';
import { spawnsChores } from './chores/spawns.ts';
import { trustChores } from './chores/trust.ts';
import { namesIn } from './copy.ts';
import { UPKEEP } from './manifest.ts';

export const DIGEST_DAYS = 30;

const CHORES = [...spawnsChores, ...trustChores, ...equilibriumChores, ...attentionChores, removeLeftovers];

export type Upkept = Work & {
  chores: string[];
  backup: Backup | undefined;
  removedDigests: string[];
  prunedPages: string[];
};

/** `others` are the chores of other loops, whose code this one does not share. */
export function workspaceUpkeep(
  store: Store,
  { to, force, others = [] }: { to?: string; force?: boolean; others?: Chore[] } = {},
): Promise<Upkept | Skip> {
  async function work(signal?: AbortSignal): Promise<Upkept> {
    const faults: string[] = [];
    const chores: string[] = [];
    // Sealing comes last, so that it covers what the others wrote, and before the backup, which then holds it.
    for (const chore of [...CHORES, ...others, ...proofsChores])
      if (!signal?.aborted) chores.push(...((await attempt(faults, () => chore(store, signal))) ?? []));
    const backup = await attempt(faults, () => backUp(store, faults, to, signal));
    // Nothing is deleted that the backup has just failed to save, or on the word of a config that may be out of date.
    const mayDelete = faults.length === 0 && !store.configProblem && !signal?.aborted;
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
