// Where a ledger's bytes lie: its old lines in archives, and the rest in the file that bears its name. An offset counts
// from the ledger's first byte, wherever that is now, so archiving moves nothing that a reader has remembered.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import type Zlib from 'node:zlib';
import { codeOf, fault, messageOf, type Result } from '../base/errors.ts';
import { ifPresent, namesIn, sizeOf, withFile } from '../base/files.ts';

export const NEWLINE = 0x0a;
const READ_SIZE = 1 << 22;

/** Lines `first` to `last` of a ledger, which unpack to `bytes`. Its name says all three. */
export type Archive = { file: string; first: number; last: number; bytes: number };

export const archiveFolder = (ledger: string): string =>
  `${path.dirname(ledger)}/archive/${path.basename(ledger, '.jsonl')}`;

/** Padded, so that a shell's `*` gives them in order. */
export function archiveFile(ledger: string, { first, last, bytes }: Omit<Archive, 'file'>): string {
  const padded = (line: number): string => String(line).padStart(10, '0');
  return path.join(archiveFolder(ledger), `${padded(first)}-${padded(last)}.${bytes}.jsonl.gz`);
}

export const ARCHIVE_NAME = /^(\d{10})-(\d{10})\.([1-9]\d{0,8})\.jsonl\.gz$/;

/** Oldest first, with any that an interrupted move left behind. */
export function archivesOnDisk(ledger: string): Archive[] {
  const folder = archiveFolder(ledger);
  return (fs.existsSync(folder) ? fs.readdirSync(folder) : []).sort().flatMap((name) => {
    const [, first, last, bytes] = ARCHIVE_NAME.exec(name) ?? [];
    return bytes ? { file: `${folder}/${name}`, first: Number(first), last: Number(last), bytes: Number(bytes) } : [];
  });
}

/** The names of the ledgers in a state folder, also of one that has lost its own file. */
export function ledgerNames(state: string): string[] {
  const live = namesIn(state).flatMap((name) => /^.+\.jsonl(?=$|\.altered$)/.exec(name) ?? []);
  const archived = (ifPresent(() => fs.readdirSync(path.join(state, 'archive'), { withFileTypes: true })) ?? [])
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => `${name}.jsonl`);
  return [...new Set([...live, ...archived])].sort();
}

/** Loaded on demand, since the gate must not pay for it. */
export const zlib = (): typeof Zlib => createRequire(import.meta.url)('node:zlib');

export function unpackArchive({ file, bytes }: Archive): Result<Buffer> {
  try {
    // With room for all of it in one piece, nothing is copied twice.
    const room = { chunkSize: bytes + 64, maxOutputLength: 2 * bytes + READ_SIZE };
    return { value: zlib().gunzipSync(fs.readFileSync(file), room) };
  } catch (error) {
    if (!/^(Z_|ERR_BUFFER_TOO_LARGE)/.test(codeOf(error))) throw error;
    return { problem: `cannot be unpacked (${messageOf(error)})` };
  }
}

/** A ledger as of one moment. Its own file holds the bytes from `base` to `length`. */
type View = { fd: number | undefined; archives: Archive[]; base: number; length: number };

function readAt(fd: number | undefined, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, fd === undefined ? 0 : fs.readSync(fd, bytes, 0, length, position));
}

/**
 * An archive counts once the ledger's own file starts after it, so one rename commits a move. The file is opened before
 * the archives are listed, and so a reader needs no lock.
 */
function openView(ledger: string): View {
  const fd = fs.existsSync(ledger) ? ifPresent(() => fs.openSync(ledger, 'r')) : undefined;
  try {
    const found = archivesOnDisk(ledger);
    const start = found.length > 0 ? seqAtStart(readAt(fd, 0, 64)) : undefined;
    const archives = found.filter(({ last }) => start === undefined || last < start);
    const base = archives.reduce((sum, { bytes }) => sum + bytes, 0);
    return { fd, archives, base, length: base + (fd === undefined ? 0 : fs.fstatSync(fd).size) };
  } catch (error) {
    if (fd !== undefined) fs.closeSync(fd);
    throw error;
  }
}

/** The number of the line that these bytes begin with, if it begins as ours do. */
export function seqAtStart(bytes: Buffer): number | undefined {
  const seq = /^\{"v":\d+,"seq":(\d+),/.exec(bytes.toString('latin1', 0, 64))?.[1];
  return seq === undefined ? undefined : Number(seq);
}

function withView<T>(ledger: string, use: (view: View) => T): T {
  const view = openView(ledger);
  try {
    return use(view);
  } finally {
    if (view.fd !== undefined) fs.closeSync(view.fd);
  }
}

export const layoutOf = (ledger: string): Omit<View, 'fd'> => withView(ledger, ({ fd: _fd, ...layout }) => layout);

/** How many bytes a ledger has, with its archives. */
export const lengthOf = (ledger: string): number => layoutOf(ledger).length;

/** The length of a ledger's own file, without the torn line that a crash may have left. */
export function wholeLength(file: string): number {
  const [size, buffer] = [sizeOf(file), Buffer.allocUnsafe(1 << 16)];
  if (size === 0) return 0;
  return withFile(file, 'r', (fd) => {
    for (let end = size; end > 0; end -= buffer.length) {
      const start = Math.max(0, end - buffer.length);
      const newline = buffer.subarray(0, fs.readSync(fd, buffer, 0, end - start, start)).lastIndexOf(NEWLINE);
      if (newline >= 0) return start + newline + 1;
    }
    return 0;
  });
}

/** The error's code when an archive is not what its name says. */
export const BAD_ARCHIVE = 'BAD_ARCHIVE';

function* readArchives(archives: readonly Archive[], from: number, to: number): Generator<Buffer> {
  let start = 0;
  for (const archive of archives) {
    const bad = (cause: string): Error =>
      Object.assign(fault(`${archive.file} ${cause}. Restore it from a backup, or run "loopkeeper repair"`), {
        code: BAD_ARCHIVE,
      });
    if (start < to && start + archive.bytes > from) {
      const { value: bytes, problem } = unpackArchive(archive);
      if (!bytes) throw bad(problem);
      if (bytes.at(-1) !== NEWLINE) throw bad('does not end with a whole line');
      const fits = bytes.length === archive.bytes;
      // The lines go first, so that a check of the chain can name the one that was changed.
      yield bytes.subarray(Math.max(0, from - start), Math.min(bytes.length, to - start));
      if (!fits) throw bad('is not as long as its name says');
    }
    start += archive.bytes;
  }
}

/** The bytes from `from` up to `to`, or as many of them as there are. */
export function readSpan(ledger: string, from: number, to: number): Buffer {
  return withView(ledger, ({ fd, archives, base }) => {
    const start = Math.max(from, base);
    const rest = readAt(fd, start - base, Math.max(0, to - start));
    return from < base ? Buffer.concat([...readArchives(archives, from, to), rest]) : rest;
  });
}

/** The ledger from `offset` to its last newline, in blocks of whole lines. */
export function* readBlocks(ledger: string, offset: number, blockSize = READ_SIZE): Generator<Buffer> {
  const { fd, archives, base, length } = openView(ledger);
  try {
    yield* readArchives(archives, offset, Infinity);
    for (let position = Math.max(offset, base), size = blockSize; position < length; ) {
      const bytes = readAt(fd, position - base, Math.min(size, length - position));
      const end = bytes.lastIndexOf(NEWLINE) + 1;
      if (end > 0) yield bytes.subarray(0, end);
      else if (bytes.length < size || position - base >= wholeLength(ledger)) return;
      else size *= 2;
      position += end;
    }
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}

/** A block's whole lines, without their newlines. */
export function linesOf(block: Buffer): Buffer[] {
  const lines: Buffer[] = [];
  for (let start = 0, end = block.indexOf(NEWLINE); end >= 0; start = end + 1, end = block.indexOf(NEWLINE, start)) {
    lines.push(block.subarray(start, end));
  }
  return lines;
}
