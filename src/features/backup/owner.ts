// Whose a backup is. A copy of a workspace has all the same files, so this goes by where each of them lies.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { isBug } from '../../base/errors.ts';
import { realPath } from '../../base/files.ts';
import { sha256 } from '../../base/text.ts';
import { type Home, statePath } from '../../config/workspace.ts';
import { runLedger } from '../../core/runs/ledger.ts';
import { hasRun } from '../../core/runs/queries.ts';
import type { Store } from '../../core/workspace/store.ts';
import { readLines } from '../../ledger/lines.ts';
import type { Manifest, Origin } from './listing.ts';
import { MANIFEST } from './scope.ts';

export function lineageOf(workspace: Home): string {
  const [[first = ''] = []] = readLines(statePath(workspace, runLedger.file), 0);
  return sha256(first).slice(0, 16);
}

const stateOf = (workspace: Home): fs.Stats | undefined => fs.statSync(statePath(workspace), { throwIfNoEntry: false });

/** When the workspace came to be in this place, by a copy, a restore or its first run. Zero where that is not kept. */
export const arrivalOf = (workspace: Home): number => stateOf(workspace)?.birthtimeMs ?? 0;

export const originOf = (workspace: Home): Origin => ({
  host: os.hostname(),
  home: realPath(workspace.home),
  folder: `${stateOf(workspace)?.ino}-${arrivalOf(workspace)}`,
});

const isInHistory = (store: Store, { madeBy }: Manifest): boolean => madeBy !== undefined && hasRun(store, madeBy.run);

/** Whether the two have a past in common. A repair of the ledger's first line changes the lineage, and not the runs. */
export const isRelated = (store: Store, manifest: Manifest): boolean =>
  manifest.workspace === lineageOf(store) || isInHistory(store, manifest);

/** The workspace that made a backup, if it is another than this one and is still there. */
function otherMaker(store: Store, { origin, workspace }: Manifest): Home | undefined {
  if (origin?.host !== os.hostname()) return undefined;
  try {
    const [ours, its] = [stateOf(store), stateOf(origin)];
    if (!its || (its.dev === ours?.dev && its.ino === ours.ino)) return undefined;
    return lineageOf(origin) === workspace ? origin : undefined;
  } catch (error) {
    if (isBug(error)) throw error;
    // Something is there that we may not read.
    return origin;
  }
}

/** Where the workspace lies that made this backup, if this one is a copy of it. The elder is the original. */
export function originalOf(store: Store, manifest: Manifest): string | undefined {
  const maker = otherMaker(store, manifest);
  return maker && arrivalOf(maker) <= arrivalOf(store) ? maker.home : undefined;
}

/**
 * An `own` backup was made by this workspace, though it may have been renamed since. One is `inherited` when its maker
 * cannot be found: we may be that workspace on another disk or machine, or only a copy of it.
 */
export type FolderClaim = 'own' | 'inherited' | 'none';

export function claimOn(store: Store, folder: string, manifest: Manifest): FolderClaim {
  if (!isRelated(store, manifest) || otherMaker(store, manifest)) return 'none';
  const [here, { origin }] = [originOf(store), manifest];
  const inHistory = isInHistory(store, manifest);
  if (!origin) {
    // Format 1 names no place. But a copy from before the backup lacks its run, and one from after it is younger.
    const arrival = arrivalOf(store);
    const wasHere = arrival > 0 && arrival < fs.statSync(path.join(folder, MANIFEST)).mtimeMs;
    return inHistory ? (wasHere ? 'own' : 'inherited') : 'none';
  }
  const isHere = origin.folder === here.folder || (origin.host === here.host && origin.home === here.home);
  return inHistory && isHere ? 'own' : inHistory || isHere ? 'inherited' : 'none';
}
