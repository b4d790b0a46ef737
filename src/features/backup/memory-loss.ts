// Telling from two backups' lists of files that memory was lost between them. Pure functions.
import { isOwnDigest } from '../memory/brain/retention.ts';
import type { BackupFile } from './listing.ts';
import { isMemory } from './scope.ts';

/** A short note that is rewritten can halve without anything being amiss. */
const LEAST_LOST_BYTES = 1024;

/** Our loops write and prune these, so their going is no loss, and their coming must not hide one. */
const isOurs = (name: string): boolean => isOwnDigest(name) !== undefined || /^feedback-proposals\.md/.test(name);

const notesIn = (files: readonly BackupFile[]): BackupFile[] =>
  files.filter(({ path, bytes }) => isMemory(path) && bytes > 0 && !isOurs(path.slice('memory/'.length)));

const bytesIn = (files: readonly BackupFile[]): number => files.reduce((sum, { bytes }) => sum + bytes, 0);

export type Loss = { files: number; ofFiles: number; bytes: number; ofBytes: number };

/** Counted file by file, so that what was added makes up for nothing. A file that was only moved is not lost. */
function lossBetween(before: readonly BackupFile[], after: readonly BackupFile[]): Loss {
  const [notes, now] = [notesIn(before), notesIn(after)];
  const hashes = new Set(now.map(({ sha256 }) => sha256));
  const sizes = new Map(now.map(({ path, bytes }) => [path, bytes]));
  const changed = notes.filter(({ sha256 }) => !hashes.has(sha256));
  return {
    files: changed.filter(({ path }) => !sizes.has(path)).length,
    ofFiles: notes.length,
    bytes: changed.reduce((sum, { path, bytes }) => sum + Math.max(0, bytes - (sizes.get(path) ?? 0)), 0),
    ofBytes: bytesIn(notes),
  };
}

/** The loss, if half of the notes or half of their text has gone. */
export function sharpLoss(before: readonly BackupFile[], after: readonly BackupFile[]): Loss | undefined {
  const loss = lossBetween(before, after);
  const { files, ofFiles, bytes, ofBytes } = loss;
  const lostText = bytes >= ofBytes / 2 && bytes >= Math.min(LEAST_LOST_BYTES, 0.75 * ofBytes);
  return ofFiles > 0 && (files >= ofFiles / 2 || lostText) ? loss : undefined;
}

/** Whether every note of an earlier backup is there again, byte for byte. */
export function isAllBack(before: readonly BackupFile[], after: readonly BackupFile[]): boolean {
  const hashes = new Set(after.map(({ sha256 }) => sha256));
  return notesIn(before).every(({ sha256 }) => hashes.has(sha256));
}

/**
 * Of some backups, oldest first, those to keep for what is missing `now`: the last that holds it, and if memory went
 * in steps, the fullest before that.
 */
export function holdersOfLoss<T extends { manifest: { files: BackupFile[] } }>(
  backups: readonly T[],
  now: readonly BackupFile[],
): T[] {
  const holders = backups.filter(({ manifest }) => sharpLoss(manifest.files, now));
  const size = ({ manifest }: T): number => bytesIn(notesIn(manifest.files));
  const [last, fullest] = [holders.at(-1), holders.toSorted((a, b) => size(a) - size(b)).at(-1)];
  if (!last || !fullest) return [];
  const { files, bytes } = lossBetween(fullest.manifest.files, last.manifest.files);
  return files > 0 || bytes >= LEAST_LOST_BYTES ? [fullest, last] : [last];
}
