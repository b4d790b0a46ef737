// Reading the backups that lie side by side in a folder.
import path from 'node:path';
import { horizonOf } from '../../base/clock.ts';
import { codeOf, usageError } from '../../base/errors.ts';
import { namesIn } from '../../base/files.ts';
import { BACKUP_NAME, type Manifest, readManifest } from './listing.ts';

export type Shelved = { name: string; folder: string; manifest: Manifest };

const namesOfBackups = (dir: string): string[] => namesIn(dir).filter((name) => BACKUP_NAME.test(name));

/** Those whose manifest can be read, oldest first. Another user's are closed to us. */
export function backupsIn(dir: string): Shelved[] {
  return namesOfBackups(dir).flatMap((name) => {
    const folder = path.join(dir, name);
    try {
      const manifest = readManifest(folder).value;
      return manifest ? { name, folder, manifest } : [];
    } catch (error) {
      if (codeOf(error) === 'EACCES') return [];
      throw error;
    }
  });
}

/** The last backup of each workspace that has not been carried on by another. A copy counts as a workspace. */
function lastOfEach(shelf: readonly Shelved[]): Shelved[] {
  const followed = new Set(shelf.flatMap(({ manifest }) => manifest.follows));
  const keyOf = ({ workspace, origin }: Manifest): string => `${workspace} ${origin?.host} ${origin?.home}`;
  const open = shelf.filter(({ name }) => !followed.has(name));
  return [...new Map(open.map((backup) => [keyOf(backup.manifest), backup])).values()];
}

/** The backup that a restore from `dir` into `home` means. Where that is open, the operator has to choose. */
export function newestIn(dir: string, now: number, home: string): string | undefined {
  const shelf = backupsIn(dir);
  const lasts = lastOfEach(shelf);
  // After a wipe, the newest is a backup of next to nothing; and a copy's is not what its original had.
  if (lasts.length > 1) {
    const [only, another] = lasts.filter(({ manifest }) => (manifest.origin?.home ?? home) === home);
    if (only?.manifest.origin && !another) return only.folder;
    const lines = lasts.map(({ folder, manifest: { origin } }) =>
      origin ? `${folder} (of ${origin.home} on ${origin.host})` : folder,
    );
    throw usageError(`${dir} holds backups of several workspaces. Name one; the last of each is:\n${lines.join('\n')}`);
  }
  const [past, last] = [shelf.findLast(({ manifest }) => Date.parse(manifest.at) <= horizonOf(now)), shelf.at(-1)];
  if (past && last && past !== last) {
    throw usageError(
      `${dir} holds a backup that is dated ahead of this clock, so either of these may be the newest. Name one:\n${past.folder}\n${last.folder}`,
    );
  }
  const newest = namesOfBackups(dir).at(-1);
  return newest && path.join(dir, newest);
}
