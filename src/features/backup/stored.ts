// How a backup lies in a folder or a commit. A long file is a folder of numbered parts, so that when it grows, all
// but its last part are the same as in the backup before, and are stored once: by a hard link, or by git.
import fs from 'node:fs';
import path from 'node:path';
import { ifPossible, MB, readRange, syncFolder } from '../../base/files.ts';
import type { HasFeatures } from '../../config/features.ts';
import { chunksOf, makePrivateFolder, writeNew } from './copy.ts';
import type { BackupFile, Manifest } from './listing.ts';
import { BRAIN, isLedger, MANIFEST } from './scope.ts';
import type { BackupSnapshot } from './snapshot.ts';

const PART = MB / 4;

/** The operator's files stay whole up to this size, since one may be wanted back with `cp`. */
const LARGEST_WHOLE = 4 * MB;

/** `base` is how much of a ledger is in archives. Counting it keeps the parts the same when more lines move there. */
export const partsFrom = (workspace: HasFeatures, file: string, bytes: number, base = 0): number | undefined =>
  bytes > (isLedger(workspace, file) || file === BRAIN ? PART : LARGEST_WHOLE) ? base : undefined;

type Piece = { name: string; start: number; length: number };

function* piecesOf({ path: file, bytes, partsFrom: base }: BackupFile): Generator<Piece> {
  if (base === undefined) {
    yield { name: file, start: 0, length: bytes };
    return;
  }
  for (let start = 0; start < bytes; ) {
    const number = Math.floor((base + start) / PART);
    const length = Math.min(bytes, (number + 1) * PART - base) - start;
    yield { name: `${file}/${String(number).padStart(7, '0')}`, start, length };
    start += length;
  }
}

export function missingPiece(backup: string, entry: BackupFile): string | undefined {
  for (const { name } of piecesOf(entry)) {
    const file = path.join(backup, name);
    if (!fs.existsSync(file) || !fs.lstatSync(file).isFile()) return name;
  }
  return undefined;
}

export function* readStored(backup: string, entry: BackupFile): Generator<Buffer> {
  for (const { name } of piecesOf(entry)) yield* chunksOf(path.join(backup, name));
}

/** The bytes are compared, and not the manifests, so that a file that has rotted is not carried into the next backup. */
function linkIfSame(earlier: string, bytes: Buffer, to: string): boolean {
  const link = (): boolean => {
    const stats = fs.lstatSync(earlier);
    if (!stats.isFile() || stats.size !== bytes.length || !fs.readFileSync(earlier).equals(bytes)) return false;
    fs.linkSync(earlier, to);
    return true;
  };
  // Some file systems have no hard links.
  return ifPossible(link) ?? false;
}

type Storing = { earlier?: { folder: string; manifest: Manifest }; scratch?: boolean };

/** Writes a snapshot into a new folder, with its manifest last. What the `earlier` backup has too is shared with it. */
export function writeStored(
  { manifest, sourceOf }: BackupSnapshot,
  folder: string,
  { earlier, scratch }: Storing,
): void {
  const formerNames = new Map(earlier?.manifest.files.map((entry) => [entry.sha256, entry.path]));
  const folders = new Set([folder]);
  for (const entry of manifest.files) {
    const names = new Set([entry.path, formerNames.get(entry.sha256) ?? entry.path]);
    for (const { name, start, length } of piecesOf(entry)) {
      const [bytes, to] = [readRange(sourceOf(entry.path), start, length), path.join(folder, name)];
      makePrivateFolder(path.dirname(to));
      for (let above = path.dirname(to); !folders.has(above); above = path.dirname(above)) folders.add(above);
      const part = name.slice(entry.path.length);
      const isShared =
        earlier && [...names].some((each) => linkIfSame(path.join(earlier.folder, each + part), bytes, to));
      if (!isShared) writeNew(to, [bytes], { scratch });
    }
  }
  writeNew(path.join(folder, MANIFEST), [Buffer.from(`${JSON.stringify(manifest, null, 1)}\n`)], { scratch });
  if (!scratch) for (const each of folders) syncFolder(each);
}
