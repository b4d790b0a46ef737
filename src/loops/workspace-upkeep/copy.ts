// Copying and hashing files that may be too large to hold in memory.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { ifPresent, readRange, sizeOf, withFile } from '../../store/files.ts';

const CHUNK = 1 << 22;

type Digest = { bytes: number; sha256: string };

/** The first `length` bytes of a file, a few megabytes at a time. */
export function* chunksOf(file: string, length = sizeOf(file)): Generator<Buffer> {
  for (let at = 0; at < length; at += CHUNK) yield readRange(file, at, Math.min(CHUNK, length - at));
}

export function digestOf(chunks: Iterable<Buffer>, visit?: (chunk: Buffer) => void): Digest {
  const hash = createHash('sha256');
  let bytes = 0;
  for (const chunk of chunks) {
    hash.update(chunk);
    bytes += chunk.length;
    visit?.(chunk);
  }
  return { bytes, sha256: hash.digest('hex') };
}

/** Writes and syncs a file that must not exist yet, for its owner's eyes only. */
export function writeNew(file: string, chunks: Iterable<Buffer>): Digest {
  fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  const write = (fd: number): Digest => {
    const digest = digestOf(chunks, (chunk) => fs.writeFileSync(fd, chunk));
    fs.fsyncSync(fd);
    return digest;
  };
  return withFile(file, 'wx', write, 0o600);
}

export const removeTree = (folder: string): void => fs.rmSync(folder, { recursive: true, force: true });

export const namesIn = (folder: string): string[] => (ifPresent(() => fs.readdirSync(folder)) ?? []).sort();
