import { isUtf8 } from 'node:buffer';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { codeOf, type Problem, tryTo, usageError } from './errors.ts';
import { makeFile, makeFolder, OWNER_ONLY, ownLike, setAccess, shareLikeFolder } from './permissions.ts';
import type { Env } from './secrets/env-file.ts';
import { lineAt } from './text.ts';

/** Runs a file operation, giving undefined when the file is not there. */
export function ifPresent<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

/** Runs a file operation that is not worth failing for, giving undefined when the system refuses it. */
export function ifPossible<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (!codeOf(error)) throw error;
    return undefined;
  }
}

export const MB = 1 << 20;

/** For text with no closer limit of its own. It is well short of the longest string that V8 can hold. */
export const LARGEST_TEXT = 128 * MB;

export function tooLarge(file: string, most: number): Problem {
  const size = most % MB === 0 ? `${most / MB} MB` : most % 1024 === 0 ? `${most >> 10} kB` : `${most} bytes`;
  return usageError(`${file} has over ${size}, which is the most.`);
}

export function readBytes(file: string, most = Infinity): Buffer | undefined {
  if (!fs.existsSync(file)) return undefined;
  return ifPresent(() =>
    withFile(file, 'r', (fd) => {
      const stats = fs.fstatSync(fd);
      const bytes = stats.size > most ? undefined : stats.isFile() ? fs.readFileSync(fd) : readStream(fd, most);
      if (bytes) return bytes;
      throw tooLarge(file, most);
    }),
  );
}

/** A pipe or a device does not say how long it is, and may have no end. */
function readStream(fd: number, most: number): Buffer | undefined {
  const chunks: Buffer[] = [];
  const room = Buffer.allocUnsafe(1 << 16);
  for (let size = 0; size <= most; ) {
    const length = fs.readSync(fd, room);
    if (length === 0) return Buffer.concat(chunks);
    chunks.push(Buffer.from(room.subarray(0, length)));
    size += length;
  }
  return undefined;
}

/** A file that a person or another program saved, without its byte-order mark and with LF line ends. */
export function readText(file: string, most = LARGEST_TEXT): string | undefined {
  const bytes = readBytes(file, most);
  return bytes && decodeText(bytes, file);
}

export const isText = (bytes: Buffer): boolean => isUtf8(bytes) && !bytes.includes(0);

export function decodeText(bytes: Buffer, file: string, encoding = 'utf-8'): string {
  // Setting up a decoder would cost the gate more than reading its config.
  const decoded =
    encoding === 'utf-8' ? bytes.toString().replace(/^\ufeff/, '') : new TextDecoder(encoding).decode(bytes);
  const text = decoded.replace(/\r\n?/g, '\n');
  if ((encoding !== 'utf-8' || isUtf8(bytes)) && !text.includes('\0')) return text;
  const line = lineAt(text, text.search(/[\ufffd\0]/));
  throw usageError(`${file}:${line}: this is not UTF-8 text. Save the file as UTF-8.`);
}

/** What a byte-order mark declares. Excel's "Unicode text" and PowerShell's ">" write UTF-16. */
export const encodingOf = (start: Buffer): string =>
  ({ fffe: 'utf-16le', feff: 'utf-16be' })[start.toString('hex', 0, 2)] ?? 'utf-8';

export function withFile<T>(file: string, flags: string | number, use: (fd: number) => T, mode = OWNER_ONLY): T {
  const fd = fs.openSync(file, flags, mode);
  try {
    return use(fd);
  } finally {
    fs.closeSync(fd);
  }
}

export function readRange(file: string, start: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  const size = withFile(file, 'r', (fd) => fs.readSync(fd, bytes, 0, length, start));
  return bytes.subarray(0, size);
}

export const statOf = (file: string): fs.Stats | undefined => fs.statSync(file, { throwIfNoEntry: false });
export const sizeOf = (file: string): number => statOf(file)?.size ?? 0;

/** A new or renamed file survives a power cut only once its folder is synced too. */
export const syncFolder = (folder: string): void => withFile(folder, 'r', fs.fsyncSync);

/** Appends and syncs, creating the file and its folder if need be. */
export function appendDurably(file: string, data: string | Buffer): void {
  const isNew = makeFile(file);
  withFile(file, 'a', (fd) => {
    fs.writeFileSync(fd, data);
    // This covers the file's new length. Only its times are left for later.
    fs.fdatasyncSync(fd);
  });
  if (isNew) syncFolder(path.dirname(file));
}

type Replacement = {
  /**
   * For a file that does not exist yet, in place of our own rule. With `umask` it is the operator's file, and is made as
   * their editor would make it. One that exists keeps its mode and its group.
   */
  mode?: number | 'umask';
  /** Asked at the last moment, with the path of the new copy: false leaves the file alone. */
  onlyIf?: (copy: string) => boolean;
};

/** Replaces a file by rename, so that a reader or a crash sees the old or the new and never a part. */
export function replaceFile(file: string, data: string | Buffer, { mode, onlyIf }: Replacement = {}): boolean {
  const target = ifPresent(() => fs.realpathSync(file)) ?? file;
  const temporary = path.join(path.dirname(target), `.${path.basename(target)}.${process.pid}.tmp`);
  const old = statOf(target);
  const wanted = old?.mode ?? mode;
  // A private folder would hide a file that is meant for others.
  if (wanted === 'umask' || (wanted ?? 0) & 0o004) fs.mkdirSync(path.dirname(target), { recursive: true });
  else makeFolder(path.dirname(target));
  const write = (fd: number): void => {
    ownLike(temporary, old);
    if (wanted === undefined) shareLikeFolder(temporary);
    else if (wanted !== 'umask') fs.fchmodSync(fd, wanted & 0o777);
    if (old && old.gid !== fs.fstatSync(fd).gid) setAccess(temporary, old.mode & 0o777, old.gid);
    fs.writeFileSync(fd, data);
    fs.fsyncSync(fd);
  };
  try {
    withFile(temporary, 'w', write, wanted === 'umask' ? 0o666 : OWNER_ONLY);
    if (onlyIf && !onlyIf(temporary)) return false;
    fs.renameSync(temporary, target);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
  syncFolder(path.dirname(target));
  return true;
}

export function allows(file: string, mode: number): boolean {
  try {
    fs.accessSync(file, mode);
    return true;
  } catch {
    return false;
  }
}

export const namesIn = (folder: string): string[] => (ifPresent(() => fs.readdirSync(folder)) ?? []).sort();

/** Closes a file to other users, if it is there. It is not opened, which would drop SQLite's locks on it. */
function closeToOthers(file: string): void {
  if (!isPrivate(file)) ifPresent(() => fs.chmodSync(file, OWNER_ONLY));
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
export const isPrivate = (file: string): boolean => ((statOf(file)?.mode ?? 0) & 0o077) === 0;

/** Call this before a part of `original` is copied into `copy`. */
export function keepAsPrivateAs(original: string, copy: string): void {
  if (isPrivate(original)) makePrivate(copy);
}

/** An absolute path without symbolic links, whether or not its last parts exist. A link to nothing stays as it is. */
export function realPath(file: string): string {
  return tryTo(() => fs.realpathSync.native(file)) ?? path.join(realPath(path.dirname(file)), path.basename(file));
}

/** Whether `file` is `folder` or lies under it. Give both as real paths. */
export const isInside = (file: string, folder: string): boolean => `${file}/`.startsWith(folder.replace(/\/?$/, '/'));

/** Resolves a path as a person writes it: `~/x`, absolute, or relative to `base`. */
export function resolvePath(given: string, base: string, env: Env): string {
  return path.resolve(base, /^~(\/|$)/.test(given) ? homeOf(env) + given.slice(1) : given);
}

export const homeOf = (env: Env): string => env.HOME || os.homedir();

/** A folder and those above it, from the root down. */
export const ancestry = (folder: string): string[] =>
  folder === path.dirname(folder) ? [folder] : [...ancestry(path.dirname(folder)), folder];

/** With their types. A folder that is not there has none. */
export const entriesIn = (folder: string): fs.Dirent[] =>
  ifPresent(() => fs.readdirSync(folder, { withFileTypes: true })) ?? [];
