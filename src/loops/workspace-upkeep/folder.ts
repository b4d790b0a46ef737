// Backups side by side in a folder. One gets its name only when it is whole, and loses it before it is taken apart.
import fs from 'node:fs';
import path from 'node:path';
import { fault, messageOf } from '../../store/errors.ts';
import { syncFolder } from '../../store/files.ts';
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

  const earlier = backupsIn(dir).filter(
    (other) =>
      other.folder !== whole && typeof other.manifest !== 'string' && other.manifest.workspace === manifest.workspace,
  );
  for (const { folder } of earlier.reverse().slice(keep - 1)) {
    fs.renameSync(folder, partial);
    removeTree(partial);
  }
  return whole;
}
