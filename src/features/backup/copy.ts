// Copying and hashing files that may be too large to hold in memory.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { withFile } from '../../base/files.ts';

const CHUNK = 1 << 22;

type Digest = { bytes: number; sha256: string };

/** A file, or its first `length` bytes, a few megabytes at a time. It is opened once, since it may be replaced meanwhile. */
export function* chunksOf(file: string, length?: number): Generator<Buffer> {
  const fd = fs.openSync(file, 'r');
  try {
    const end = length ?? fs.fstatSync(fd).size;
    for (let at = 0; at < end; ) {
      const room = Buffer.allocUnsafe(Math.min(CHUNK, end - at));
      const read = fs.readSync(fd, room, 0, room.length, at);
      if (read === 0) return;
      yield room.subarray(0, read);
      at += read;
    }
  } finally {
    fs.closeSync(fd);
  }
}

export function sha256OfFile(chunks: Iterable<Buffer>, visit?: (chunk: Buffer) => void): Digest {
  const hash = createHash('sha256');
  let bytes = 0;
  for (const chunk of chunks) {
    hash.update(chunk);
    bytes += chunk.length;
    visit?.(chunk);
  }
  return { bytes, sha256: hash.digest('hex') };
}

export const makePrivateFolder = (folder: string): void => void fs.mkdirSync(folder, { recursive: true, mode: 0o700 });

/** Writes a file that must not exist yet, for its owner's eyes only. It is synced, unless it is `scratch`. */
export function writeNew(file: string, chunks: Iterable<Buffer>, { scratch = false } = {}): Digest {
  makePrivateFolder(path.dirname(file));
  const write = (fd: number): Digest => {
    const digest = sha256OfFile(chunks, (chunk) => fs.writeFileSync(fd, chunk));
    if (!scratch) fs.fsyncSync(fd);
    return digest;
  };
  return withFile(file, 'wx', write, 0o600);
}

export const removeTree = (folder: string): void => fs.rmSync(folder, { recursive: true, force: true });
