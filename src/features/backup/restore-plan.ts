// What a restore would write, and what of the workspace's own it would displace. This only reads.
import fs from 'node:fs';
import path from 'node:path';
import { refusal } from '../../base/errors.ts';
import { ancestry, isInside, readRange, realPath, sizeOf } from '../../base/files.ts';
import type { HasFeatures } from '../../config/features.ts';
import { statePath } from '../../config/workspace.ts';
import { ledgersIn } from '../../core/workspace/ledgers.ts';
import { writeLockFile } from '../../core/workspace/write-lock.ts';
import { archivesOnDisk, layoutOf, readSpan } from '../../ledger/file.ts';
import { alteredFile } from '../../ledger/lines.ts';
import { ownPublicKey, privateKeyFile, publicKeyFile } from '../proofs/keys.ts';
import { chunksOf, sha256OfFile } from './copy.ts';
import type { BackupFile, Manifest } from './listing.ts';
import { isLedger, isMemory, pathInWorkspace } from './scope.ts';
import type { Unpacked } from './unpack.ts';

/** Real paths. `memory` is within `home` unless the operator named it. */
type Target = { home: string; memory: string };

type Content = { from: string; entry: BackupFile } | { link: string };

/** One file or link to write or, with no `content`, to take away. `seen` is how `to` stood when this was planned. */
export type Move = { name: string; content?: Content; to: string; displaces: boolean; seen: string };

/** `folders` are the empty ones that the workspace lacks. */
export type RestorePlan = { moves: Move[]; folders: string[] };

const statOf = (file: string) => fs.lstatSync(file, { throwIfNoEntry: false });

export function stampOf(file: string): string {
  const stats = statOf(file);
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs}` : 'absent';
}

export function planRestore({ folder, manifest, signer }: Unpacked, target: Target & HasFeatures): RestorePlan {
  const { home } = target;
  requireInside(home, writeLockFile(target));
  const contents = [
    ...manifest.files.map((entry): [string, Content] => [entry.path, { from: path.join(folder, entry.path), entry }]),
    ...manifest.links.map((link): [string, Content] => [link.path, { link: link.target }]),
  ];
  const places = new Set<string>();
  const writes = contents.flatMap(([name, content]): Move[] => {
    const to = placeOf(name, target);
    if (places.has(to)) return [];
    places.add(to);
    const standing = compare(target, content, to);
    if (standing === 'same') return [];
    return [{ name, content, to, displaces: standing === 'other', seen: stampOf(to) }];
  });
  const folders = manifest.folders.map((name) => placeOf(name, target)).filter((to) => !statOf(to));
  for (const to of [...places, ...folders]) {
    const above = ancestry(path.dirname(to)).findLast((each) => places.has(each));
    if (above) throw refusal(`Nothing was restored, because ${above} would have to be both a file and a folder.`);
  }

  // A ledger of a later time does not fit the restored ones. One that the backup had to leave out is all there is of it.
  const ledgers = ledgersIn(target)
    .filter((name) => !manifest.withheld.includes(`state/${name}`))
    .map((name) => statePath(target, name));
  const strays = [
    ...ledgers.flatMap((file) => [file, alteredFile(file), ...archivesOnDisk(file).map((archive) => archive.file)]),
    // The log of a database that gives way would corrupt the restored one.
    ...writes.filter(isDatabase).flatMap(({ to }) => ['-wal', '-shm', '-journal'].map((suffix) => to + suffix)),
    // The key of the record that gives way did not sign this one.
    ...(signer && ownPublicKey(home) !== signer ? [privateKeyFile(target), publicKeyFile(target)] : []),
  ].filter((to) => !places.has(to) && statOf(to));
  for (const to of strays) requireInside(home, to);
  const removals = strays.map((to) => ({ name: path.relative(home, to), to, displaces: true, seen: stampOf(to) }));
  return { moves: [...removals, ...writes], folders };
}

const isDatabase = ({ content }: Move): boolean =>
  content !== undefined && 'from' in content && readRange(content.from, 0, 15).toString() === 'SQLite format 3';

/** Whether memory can go into this folder without meeting one of the backup's other files or links. */
export function hasRoomForMemory({ format, files, links }: Manifest, target: Target): boolean {
  // Where two folders overlapped, format 1 has the same file under both names.
  if (format === 1) return true;
  const names = [...files, ...links].map((each) => each.path);
  const taken = new Set(
    names.filter((name) => !isMemory(name)).map((name) => path.join(target.home, pathInWorkspace(name))),
  );
  return !names
    .filter(isMemory)
    .map((name) => unchecked(name, target))
    .some((to) => ancestry(to).some((each) => taken.has(each)));
}

const unchecked = (file: string, { home, memory }: Target): string =>
  isMemory(file) ? path.join(memory, file.slice('memory/'.length)) : path.join(home, pathInWorkspace(file));

function placeOf(file: string, { home, memory }: Target): string {
  const inMemory = isMemory(file);
  const to = unchecked(file, { home, memory });
  requireInside(inMemory ? memory : home, to);
  if (inMemory && isInside(to, path.join(home, 'state'))) {
    throw refusal(`Nothing was restored, because ${file} would land among the ledgers. --memory names another folder.`);
  }
  return to;
}

function requireInside(root: string, file: string): void {
  const folder = path.dirname(file);
  if (isInside(realPath(folder), root) && !(statOf(folder)?.isSymbolicLink() && !fs.existsSync(folder))) return;
  throw refusal(`Nothing was restored, because ${folder} leads out of ${root} through a symbolic link.`);
}

/** `behind` loses nothing by being replaced: there is no file, or a ledger of which the backup has every line. */
function compare(known: HasFeatures, content: Content, to: string): 'same' | 'behind' | 'other' {
  const stats = statOf(to);
  if (!stats) return 'behind';
  if (stats.isDirectory()) throw refusal(`Nothing was restored, because ${to} is a folder, and a file in the backup.`);
  if ('link' in content) return stats.isSymbolicLink() && fs.readlinkSync(to) === content.link ? 'same' : 'other';
  const { from, entry } = content;
  // The config is saved through its link.
  if (!fs.statSync(to, { throwIfNoEntry: false })?.isFile()) return 'other';
  // Format 1 masked what it saved. This is the very file, and it still has its secrets.
  if (entry.masked && Math.round(stats.mtimeMs) === Date.parse(entry.modifiedAt)) return 'same';
  if (sizeOf(to) === sizeOf(from) && sha256OfFile(chunksOf(to)).sha256 === sha256OfFile(chunksOf(from)).sha256)
    return 'same';
  return isLedger(known, entry.path) && isPartOf(to, from) ? 'behind' : 'other';
}

/** Whether the `other` ledger has each byte of this one's own file, though it may have archived them. */
function isPartOf(file: string, other: string): boolean {
  let offset = layoutOf(file).base;
  for (const chunk of chunksOf(file)) {
    if (!readSpan(other, offset, offset + chunk.length).equals(chunk)) return false;
    offset += chunk.length;
  }
  return true;
}
