// Backups side by side in a folder. One gets its name only when it is whole, and loses it before it is taken apart.
import fs from 'node:fs';
import path from 'node:path';
import { horizonOf } from '../../store/clock.ts';
import { fault, messageOf, usageError } from '../../store/errors.ts';
import { syncFolder } from '../../store/files.ts';
import { inOrderMade } from '../../store/lists.ts';
import { chunksOf, namesIn, removeTree, writeNew } from './copy.ts';
import { MANIFEST, type Manifest, readManifest } from './manifest.ts';

export const DEFAULT_KEEP = 12;

type Shelved = { folder: string; manifest: Manifest | string };

/** Oldest first. */
export function backupsIn(dir: string): Shelved[] {
  return namesIn(dir)
    .filter((name) => /^backup-\d{8}T\d{9}-[0-9a-f]{6}$/.test(name))
    .map((name) => ({ folder: path.join(dir, name), manifest: readManifest(path.join(dir, name)) }));
}

/** The backup that a restore from `dir` means. Where the dates leave that open, the operator has to choose. */
export function newestIn(dir: string, now: number): string | undefined {
  const shelf = backupsIn(dir);
  const readable = shelf.flatMap(({ folder, manifest }) => (typeof manifest === 'string' ? [] : { folder, manifest }));
  // After a wipe, the newest is a backup of next to nothing.
  const lastOfEach = new Map(readable.map(({ folder, manifest }) => [manifest.workspace, folder]));
  if (lastOfEach.size > 1) {
    throw usageError(
      `${dir} holds backups of several workspaces. Name one; the last of each is:\n${[...lastOfEach.values()].join('\n')}`,
    );
  }
  const [past, last] = [
    readable.findLast(({ manifest }) => Date.parse(manifest.at) <= horizonOf(now)),
    readable.at(-1),
  ];
  if (past && last && past !== last) {
    throw usageError(
      `${dir} holds a backup that is dated ahead of this clock, so either of these may be the newest. Name one:\n${past.folder}\n${last.folder}`,
    );
  }
  return shelf.at(-1)?.folder;
}

/** Copies a snapshot into `dir`, removes this workspace's backups beyond the last `keep`, and gives the new one. */
export function shelve(snapshot: string, manifest: Manifest, dir: string, id: string, keep: number): string {
  // Named after the workspace, so that the next run clears what a crash left, and never another workspace's work.
  const partial = path.join(dir, `.partial-${manifest.workspace}`);
  const whole = path.join(dir, `backup-${id}`);
  try {
    fs.mkdirSync(dir, { recursive: true, mode: 0o700 });
    removeTree(partial);
    fs.mkdirSync(partial, { mode: 0o700 });
    for (const file of [...manifest.files.map((entry) => entry.path), MANIFEST]) {
      writeNew(path.join(partial, file), chunksOf(path.join(snapshot, file)));
    }
    fs.renameSync(partial, whole);
  } catch (error) {
    if (fs.existsSync(partial)) removeTree(partial);
    throw fault(`Cannot back up to ${dir}: ${messageOf(error)}. The earlier backups are as they were.`);
  }
  syncFolder(dir);

  const earlier = backupsIn(dir).flatMap(({ folder, manifest: its }) =>
    folder !== whole && typeof its !== 'string' && its.workspace === manifest.workspace ? folder : [],
  );
  const newestFirst = inOrderMade(earlier, whole).reverse();
  for (const folder of newestFirst.slice(keep - 1)) {
    fs.renameSync(folder, partial);
    removeTree(partial);
  }
  return whole;
}
