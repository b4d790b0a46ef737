import fs from 'node:fs';
import path from 'node:path';
import { ifPresent, syncFolder, withFile } from './files.ts';
import { makeFolder, OWNER_ONLY } from './permissions.ts';

/** Closes a file to other users, if it is there. It is not opened, which would drop SQLite's locks on it. */
function closeToOthers(file: string): void {
  const mode = fs.statSync(file, { throwIfNoEntry: false })?.mode ?? 0;
  if (mode & 0o077) ifPresent(() => fs.chmodSync(file, OWNER_ONLY));
}

/** Call this before the first byte goes into a file that is not even for a chosen group. It makes the file if need be. */
export function makePrivate(file: string): void {
  if (!fs.existsSync(file)) {
    makeFolder(path.dirname(file));
    withFile(file, 'a', fs.fsyncSync);
    syncFolder(path.dirname(file));
  }
  closeToOthers(file);
}

/** SQLite gives the files that it adds later the mode of the database. */
export function makeDatabasePrivate(file: string): void {
  for (const suffix of ['', '-wal', '-shm']) closeToOthers(file + suffix);
}

/** A file that is gone may have been private. */
export const isPrivate = (file: string): boolean =>
  ((fs.statSync(file, { throwIfNoEntry: false })?.mode ?? 0) & 0o077) === 0;

/** Call this before a part of `original` is copied into `copy`. */
export function keepAsPrivateAs(original: string, copy: string): void {
  if (isPrivate(original)) makePrivate(copy);
}
