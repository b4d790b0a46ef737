// What a restore would write, and what of the workspace's own it would displace. This only reads.
import fs from 'node:fs';
import path from 'node:path';
import { refusal } from '../../store/errors.ts';
import { sizeOf } from '../../store/files.ts';
import { alteredFile } from '../../store/ledger.ts';
import { archivesOnDisk, layoutOf, ledgerNames, readSpan } from '../../store/ledger-file.ts';
import { isInside, realPath } from '../../store/paths.ts';
import { ownPublicKey, privateKeyFile, publicKeyFile } from '../../store/proofs/keys.ts';
import { writeLockFile } from '../../store/write-lock.ts';
import { chunksOf, digestOf, namesIn } from './copy.ts';
import { BRAIN, type Entry, isLedger } from './manifest.ts';
import type { Unpacked } from './unpack.ts';

/** Real paths. `memory` is within `home` unless the operator named it. */
type Target = { home: string; memory: string };

/** One file to write or, with no `from`, to take away. `seen` is how `to` stood when this was planned. */
export type Move = { name: string; from?: string; to: string; modifiedAt?: string; displaces: boolean; seen: string };

const statOf = (file: string) => fs.lstatSync(file, { throwIfNoEntry: false });

export function fingerprint(file: string): string {
  const stats = statOf(file);
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs}` : 'absent';
}

export function planRestore({ folder, manifest, signer }: Unpacked, target: Target): Move[] {
  const state = path.join(target.home, 'state');
  requireInside(target.home, writeLockFile(target));
  const places = new Set<string>();
  const writes = manifest.files.flatMap((entry): Move[] => {
    const [from, to] = [path.join(folder, entry.path), placeOf(entry.path, target)];
    if (places.has(to)) return [];
    places.add(to);
    const standing = compare(entry, from, to);
    if (standing === 'same') return [];
    return [
      {
        name: entry.path,
        from,
        to,
        modifiedAt: entry.modifiedAt,
        displaces: standing === 'other',
        seen: fingerprint(to),
      },
    ];
  });

  // A ledger of a later time does not fit the restored ones, and a log of the old brain would corrupt the new.
  const newBrain = writes.some(({ name }) => name === BRAIN);
  const ledgers = ledgerNames(state).map((name) => path.join(state, name));
  const strays = [
    ...ledgers.flatMap((file) => [file, alteredFile(file), ...archivesOnDisk(file).map((archive) => archive.file)]),
    ...namesIn(state)
      .map((name) => path.join(state, name))
      .filter((file) => newBrain && file.startsWith(`${path.join(target.home, BRAIN)}-`)),
    // The key of the record that gives way did not sign this one.
    ...(signer && ownPublicKey(target.home) !== signer ? [privateKeyFile(target), publicKeyFile(target)] : []),
  ].filter((to) => !places.has(to) && statOf(to));
  for (const to of strays) requireInside(target.home, to);
  const removals = strays.map((to) => ({
    name: path.relative(target.home, to),
    to,
    displaces: true,
    seen: fingerprint(to),
  }));
  return [...removals, ...writes];
}

function placeOf(file: string, { home, memory }: Target): string {
  const inMemory = file.startsWith('memory/');
  const to = inMemory ? path.join(memory, file.slice('memory/'.length)) : path.join(home, file);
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
function compare(entry: Entry, from: string, to: string): 'same' | 'behind' | 'other' {
  const stats = statOf(to);
  if (!stats) return 'behind';
  if (stats.isDirectory()) throw refusal(`Nothing was restored, because ${to} is a folder, and a file in the backup.`);
  if (!stats.isFile()) return 'other';
  // The very file that was saved, and it still has its secrets.
  if (entry.masked && Math.round(stats.mtimeMs) === Date.parse(entry.modifiedAt)) return 'same';
  if (stats.size === sizeOf(from) && digestOf(chunksOf(to)).sha256 === digestOf(chunksOf(from)).sha256) return 'same';
  return isLedger(entry.path) && isPartOf(to, from) ? 'behind' : 'other';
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
