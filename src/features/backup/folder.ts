// Adding a backup to a folder. One gets its name only when it is whole, and loses it before it is taken apart.
import fs from 'node:fs';
import path from 'node:path';
import { DAY } from '../../base/clock.ts';
import { fault, isBug, messageOf } from '../../base/errors.ts';
import { namesIn, syncFolder } from '../../base/files.ts';
import { inOrderMade } from '../../base/lists.ts';
import { sha256 } from '../../base/text.ts';
import { newRunId } from '../../core/runs/run-files.ts';
import type { Store } from '../../core/workspace/store.ts';
import { makePrivateFolder, removeTree } from './copy.ts';
import type { Manifest } from './listing.ts';
import { holdersOfLoss, isAllBack } from './memory-loss.ts';
import { arrivalOf, claimOn, type FolderClaim } from './owner.ts';
import { backupsIn, type Shelved } from './shelf.ts';
import type { BackupSnapshot } from './snapshot.ts';
import { writeStored } from './stored.ts';

/** `kept` are the earlier backups that stay for memory that has been lost. */
type Added = { folder: string; kept: Shelved[]; shrunk: boolean };

/** `withoutSecrets` gives what may go to a disk that cannot keep a folder private. */
type Shelving = { dir: string; keep: number; withoutSecrets: () => Promise<BackupSnapshot> };

/** In the order made. A clock can be put back, so what a backup says that it follows counts before its name. */
function earlierIn(store: Store, dir: string, latest: string): Earlier[] {
  const found = new Map(backupsIn(dir).map((backup) => [backup.name, backup]));
  const earlier = inOrderMade([...found.keys()], latest).flatMap((name) => {
    const backup = found.get(name);
    const claim = backup && claimOn(store, backup.folder, backup.manifest);
    return backup && claim && claim !== 'none' ? { ...backup, claim } : [];
  });
  const names = new Set(earlier.map(({ name }) => name));
  const rank = ({ manifest }: Shelved): number => manifest.follows.filter((name) => names.has(name)).length;
  return earlier.sort((a, b) => rank(a) - rank(b));
}

/** Named after the workspace and its place, so that the next run clears what a crash left, and never another's work. */
function clearPartial(store: Store, dir: string, { manifest }: BackupSnapshot): string {
  const family = `.partial-${manifest.workspace}`;
  const own = `${family}-${sha256(`${manifest.origin?.host} ${manifest.origin?.home}`).slice(0, 8)}`;
  for (const name of namesIn(dir).filter((each) => each.startsWith(family))) {
    const changedAt = fs.statSync(path.join(dir, name), { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
    if (name === own || changedAt < store.realNow() - DAY) removeTree(path.join(dir, name));
  }
  return path.join(dir, own);
}

/** Copies a snapshot into `dir`, and then removes the backups that this makes needless. */
export async function shelve(
  store: Store,
  snapshot: BackupSnapshot,
  { dir, keep, withoutSecrets }: Shelving,
): Promise<Added> {
  const name = `backup-${newRunId(store.now())}`;
  const folder = path.join(dir, name);
  let partial: string | undefined;
  let rotation: Rotation;
  try {
    const earlier = earlierIn(store, dir, name);
    rotation = rotate(earlier, snapshot.manifest, { keep, now: store.now(), arrival: arrivalOf(store) });
    if (store.dryRun) return { folder: dir, kept: rotation.kept, shrunk: false };
    makePrivateFolder(dir);
    partial = clearPartial(store, dir, snapshot);
    makePrivateFolder(partial);
    // exFAT and some network mounts take no notice of a mode.
    const safe = fs.statSync(partial).mode & 0o007 ? await withoutSecrets() : snapshot;
    const { files, links, folders, withheld } = safe.manifest;
    const manifest = { ...rotation.manifest, files, links, folders, withheld };
    writeStored({ ...safe, manifest }, partial, { earlier: earlier.at(-1) });
    fs.renameSync(partial, folder);
  } catch (error) {
    if (partial) removeTree(partial);
    if (isBug(error)) throw error;
    throw fault(`Cannot back up to ${dir}: ${messageOf(error)}. The earlier backups are as they were.`);
  }
  syncFolder(dir);

  for (const backup of rotation.needless) {
    fs.renameSync(backup.folder, partial);
    removeTree(partial);
  }
  return { folder, kept: rotation.kept, shrunk: rotation.manifest.shrunk ?? false };
}

/** If the maker of an inherited backup is still at work somewhere, it will have removed that backup by then. */
const INHERITED_DAYS = 30;

type Earlier = Shelved & { claim: Exclude<FolderClaim, 'none'> };

/** `arrival` is when the workspace came to be where it is. */
type Rules = { keep: number; now: number; arrival: number };

type Rotation = { manifest: Manifest; kept: Earlier[]; needless: Earlier[] };

/** `earlier` is in the order made. The `manifest` that it gives is the new backup's, with what it knows of them. */
function rotate(earlier: readonly Earlier[], made: Manifest, { keep, now, arrival }: Rules): Rotation {
  const keptBefore = earlier.at(-1)?.manifest.keeps ?? [];
  const stillKept = earlier.filter(
    ({ name, manifest }) => keptBefore.includes(name) && !isAllBack(manifest.files, made.files),
  );
  // A loss counts once, even if the operator has since deleted the backup that was kept for it.
  const recent = earlier.slice(-keep);
  const lastLoss = recent.findLastIndex(({ manifest }) => manifest.shrunk);
  const sinceLastLoss = recent.slice(Math.max(0, lastLoss));
  const holders = holdersOfLoss(sinceLastLoss, made.files);
  const kept = [...new Set([...stillKept, ...holders])];

  const inherited = earlier.filter(({ claim }) => claim === 'inherited');
  const isOurs = (backup: Earlier): boolean =>
    backup.claim === 'own' ||
    // We may be only a copy, so the last one always stays.
    (backup !== inherited.at(-1) && now - Math.max(arrival, Date.parse(backup.manifest.at)) > INHERITED_DAYS * DAY);
  // Copies of a damaged ledger must not push out those that can mend it.
  const isDamaged = ({ damaged }: Manifest): boolean => damaged.length > 0;
  const inTurn = earlier.filter((backup) => isOurs(backup) && (!isDamaged(made) || isDamaged(backup.manifest)));
  const needless = inTurn
    .toReversed()
    .slice(keep - 1)
    .filter((backup) => !kept.includes(backup));

  const manifest: Manifest = {
    ...made,
    lastSound: isDamaged(made) ? earlier.findLast((backup) => !isDamaged(backup.manifest))?.name : undefined,
    follows: earlier.map(({ name }) => name),
    keeps: kept.map(({ name }) => name),
    shrunk: holders.length > 0 || undefined,
  };
  return { manifest, kept, needless };
}
