// Moving a ledger's old lines into gzip files. Not a byte of a line changes, so the chain and every proof still hold.
import fs from 'node:fs';
import path from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import { fault } from '../../base/errors.ts';
import { readRange, replaceFile, sizeOf, syncFolder, withFile } from '../../base/files.ts';
import { makeFolder } from '../../base/permissions.ts';
import type { Store } from '../../core/workspace/store.ts';
import {
  type Archive,
  archiveFile,
  archiveFolder,
  archivesOnDisk,
  layoutOf,
  linesOf,
  readBlocks,
  seqAtStart,
  unpackArchive,
  wholeLength,
  zlib,
} from '../../ledger/file.ts';
import { parseLine } from '../../ledger/lines.ts';
import { verifyLedger } from './verify.ts';

/** Archives are all about this long unpacked, so that reading one takes little memory and none is ever written again. */
export const ARCHIVE_BYTES = 8 << 20;

const COPY_BYTES = 1 << 22;

/** Lines recorded `before` this time may go. */
type Archiving = { before: number; archiveBytes?: number; signal?: AbortSignal };

/** Each full archive's worth of old lines at the start of the ledger's own file. A line always stays behind them. */
function* dueIn(file: string, { before, archiveBytes = ARCHIVE_BYTES }: Archiving): Generator<[Archive, Buffer]> {
  const { base, length } = layoutOf(file);
  if (length - base <= archiveBytes) return;
  let waiting: [Archive, Buffer] | undefined;
  for (const block of readBlocks(file, base, archiveBytes)) {
    // Readers tell which archives count by the first line that stays.
    const first = seqAtStart(block);
    if (first === undefined) return;
    if (waiting) yield waiting;
    const last = parseLine(linesOf(block).at(-1)?.toString('utf8') ?? '').value;
    if (!last || Date.parse(last.ts) >= before) return;
    const range = { first, last: last.seq, bytes: block.length };
    waiting = [{ file: archiveFile(file, range), ...range }, block];
  }
}

/** Archives what is due, while others go on appending, and gives the new archives. Only one process may do this at a time. */
export async function archiveOldLines(store: Store, file: string, archiving: Archiving): Promise<Archive[]> {
  const original = fs.statSync(file, { throwIfNoEntry: false });
  if (!original) return [];
  const made: Archive[] = [];
  for (const [archive, lines] of dueIn(file, archiving)) {
    if (made.length === 0) prepare(store, file);
    if (!store.dryRun) pack(archive, lines, original.mode);
    made.push(archive);
    // Years of history take a while to pack, and the kill switch must be heard meanwhile.
    await breathe();
    if (archiving.signal?.aborted) return [];
  }
  const moved = made.reduce((sum, { bytes }) => sum + bytes, 0);
  if (moved > 0 && !store.dryRun) dropStart(store, fs.realpathSync(file), original, moved);
  return made;
}

/** What an interrupted move left is a second copy of lines in the ledger's own file, provided that the ledger is sound. */
function prepare({ dryRun }: Store, file: string): void {
  const { problem, lines } = verifyLedger(file);
  if (problem) throw fault(`${file}:${problem.line}: ${problem.cause}. Nothing of it was archived.`);
  const beyond = archivesOnDisk(file).find(({ last }) => last > lines);
  if (beyond) {
    throw fault(
      `${beyond.file} has lines that ${file} lacks, as when an older copy was put back. Nothing of it was archived. Put the newer one back, or move that archive away.`,
    );
  }
  if (dryRun) return;
  const folder = archiveFolder(file);
  makeFolder(folder);
  for (const parent of [path.dirname(folder), path.dirname(file)]) syncFolder(parent);
  const counted = new Set(layoutOf(file).archives.map((archive) => path.basename(archive.file)));
  for (const name of fs.readdirSync(folder)) {
    if (/^\.?\d+-\d+\.\d+\.jsonl\.gz(\.\d+\.tmp)?$/.test(name) && !counted.has(name))
      fs.rmSync(path.join(folder, name));
  }
}

function pack(archive: Archive, lines: Buffer, mode: number): void {
  replaceFile(archive.file, zlib().gzipSync(lines), { mode });
  if (!unpackArchive(archive).value?.equals(lines))
    throw fault(`${archive.file} did not read back as it was written, so its lines stay where they were.`);
}

/** The commit: the file gives way to a copy without its first `moved` bytes. Only the copy's end is made under the lock. */
function dropStart(store: Store, file: string, original: fs.Stats, moved: number): void {
  const shorter = path.join(path.dirname(file), `.${path.basename(file)}.archive.tmp`);
  let position = moved;
  const copyUpTo = (fd: number, end: number): void => {
    for (; position < end; position = Math.min(end, position + COPY_BYTES))
      fs.writeFileSync(fd, readRange(file, position, Math.min(COPY_BYTES, end - position)));
    fs.fsyncSync(fd);
  };
  try {
    withFile(shorter, 'w', (fd) => {
      fs.fchmodSync(fd, original.mode & 0o777);
      // Under the lock no append is half done, so nothing before this point can be taken back.
      const settled = store.transact(() => wholeLength(file));
      copyUpTo(fd, settled);
      store.transact(() => {
        if (fs.statSync(file).ino !== original.ino || sizeOf(file) < position)
          throw fault(`${file} was replaced while it was being archived, so it stays as it is.`);
        copyUpTo(fd, sizeOf(file));
        fs.renameSync(shorter, file);
        syncFolder(path.dirname(file));
      });
    });
  } finally {
    fs.rmSync(shorter, { force: true });
  }
}
