// Adding a backup to a folder. One gets its name only when it is whole, and loses it before it is taken apart.
import fs from 'node:fs';
import path from 'node:path';
import { DAY } from '../../base/clock.ts';
import { fault, isBug, messageOf } from '../../base/errors.ts';
import { namesIn, syncFolder } from '../../base/files.ts';
import { inOrderMade } from '../../base/lists.ts';
import { sha256 } from '../../base/text.ts';
import { newRunId } from '../../core/runs/run-files.ts';
import type { Store } from '../../core/workspace/store.ts';
import { makePrivateFolder, removeTree } from './copy.ts';
import { arrivalOf, claimOn } from './owner.ts';
import { type Earlier, rotate } from './rotation.ts';
import { backupsIn, type Shelved } from './shelf.ts';
import type { BackupSnapshot } from './snapshot.ts';
import { writeStored } from './stored.ts';

/** `kept` are the earlier backups that stay for memory that has been lost. */
type Added = { folder: string; kept: Shelved[]; shrunk: boolean };

/** `withoutSecrets` gives what may go to a disk that cannot keep a folder private. */
type Shelving = { dir: string; keep: number; withoutSecrets: () => Promise<BackupSnapshot> };

/** In the order made. A clock can be put back, so what a backup says that it follows counts before its name. */
function earlierIn(store: Store, dir: string, latest: string): Earlier[] {
  const found = new Map(backupsIn(dir).map((backup) => [backup.name, backup]));
  const earlier = inOrderMade([...found.keys()], latest).flatMap((name) => {
    const backup = found.get(name);
    const claim = backup && claimOn(store, backup.folder, backup.manifest);
    return backup && claim && claim !== 'none' ? { ...backup, claim } : [];
  });
  const names = new Set(earlier.map(({ name }) => name));
  const rank = ({ manifest }: Shelved): number => manifest.follows.filter((name) => names.has(name)).length;
  return earlier.sort((a, b) => rank(a) - rank(b));
}

/** Named after the workspace and its place, so that the next run clears what a crash left, and never another's work. */
function clearPartial(store: Store, dir: string, { manifest }: BackupSnapshot): string {
  const family = `.partial-${manifest.workspace}`;
  const own = `${family}-${sha256(`${manifest.origin?.host} ${manifest.origin?.home}`).slice(0, 8)}`;
  for (const name of namesIn(dir).filter((each) => each.startsWith(family))) {
    const changedAt = fs.statSync(path.join(dir, name), { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
    if (name === own || changedAt < store.realNow() - DAY) removeTree(path.join(dir, name));
  }
  return path.join(dir, own);
}

/** Copies a snapshot into `dir`, and then removes the backups that this makes needless. */
export async function shelve(
  store: Store,
  snapshot: BackupSnapshot,
  { dir, keep, withoutSecrets }: Shelving,
): Promise<Added> {
  const name = `backup-${newRunId(store.now())}`;
  const folder = path.join(dir, name);
  let partial: string | undefined;
  let rotation: ReturnType<typeof rotate>;
  try {
    const earlier = earlierIn(store, dir, name);
    rotation = rotate(earlier, snapshot.manifest, { keep, now: store.now(), arrival: arrivalOf(store) });
    if (store.dryRun) return { folder: dir, kept: rotation.kept, shrunk: false };
    makePrivateFolder(dir);
    partial = clearPartial(store, dir, snapshot);
    makePrivateFolder(partial);
    // exFAT and some network mounts take no notice of a mode.
    const safe = fs.statSync(partial).mode & 0o007 ? await withoutSecrets() : snapshot;
    const { files, links, folders, withheld } = safe.manifest;
    const manifest = { ...rotation.manifest, files, links, folders, withheld };
    writeStored({ ...safe, manifest }, partial, { earlier: earlier.at(-1) });
    fs.renameSync(partial, folder);
  } catch (error) {
    if (partial) removeTree(partial);
    if (isBug(error)) throw error;
    throw fault(`Cannot back up to ${dir}: ${messageOf(error)}. The earlier backups are as they were.`);
  }
  syncFolder(dir);

  for (const backup of rotation.needless) {
    fs.renameSync(backup.folder, partial);
    removeTree(partial);
  }
  return { folder, kept: rotation.kept, shrunk: rotation.manifest.shrunk ?? false };
}
