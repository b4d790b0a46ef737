import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { steadyMs } from '../../base/clock.ts';
import { attempt } from '../../base/errors.ts';
import { resolvePath } from '../../base/files.ts';
import { handBackOnExit } from '../../base/permissions.ts';
import { CONFIG_FILE, type Context, statePath } from '../../config/workspace.ts';
import { openRuns } from '../../core/runs/queries.ts';
import { requireMemory } from '../../core/workspace/memory.ts';
import type { Store } from '../../core/workspace/store.ts';
import { tellGaps, tellMemoryLost, tellMemoryMissing, tellWithheld } from './backup-alerts.ts';
import { BACKUP } from './config.ts';
import { removeTree } from './copy.ts';
import { shelve } from './folder.ts';
import { pushBackup, withoutLogin } from './git.ts';
import { type BackupFile, UPKEEP } from './listing.ts';
import { sharpLoss } from './memory-loss.ts';
import { type BackupSnapshot, takeSnapshot } from './snapshot.ts';
import { withholdSecrets } from './withhold.ts';

export type MaskedFile = { path: string; places: number };

export type Backup = {
  /** Each place that has it now, or in a dry run would. */
  savedTo: string[];
  files: number;
  bytes: number;
  /** The files that a place which others could read does not get, and the masked copy of the config that it does. */
  withheld: string[];
  masked: MaskedFile[];
  /** The earlier backups that stay for memory that has been lost. */
  kept: string[];
  notes: string[];
};

export const maskedIn = (files: readonly BackupFile[]): MaskedFile[] =>
  files.flatMap(({ path: file, masked }) => (masked ? [{ path: file, places: masked }] : []));

export const scratchFolder = ({ env }: Context): string =>
  fs.mkdtempSync(path.join(env.TMPDIR || os.tmpdir(), 'loopkeeper-'));

/** One snapshot on its way to each place. */
type Saving = {
  store: Store;
  snapshot: BackupSnapshot;
  withoutSecrets: () => Promise<BackupSnapshot>;
  scratch: string;
  signal?: AbortSignal;
};

/** `shrunk` when this is the first backup there since memory was lost. */
type Saved = { place: string; kept?: string[]; shrunk?: boolean };

/** Backs up to each configured place, or only to the folder `to`. Undefined when there is no place. */
export async function backUp(
  store: Store,
  faults: string[],
  to?: string,
  signal?: AbortSignal,
): Promise<Backup | undefined> {
  const began = steadyMs();
  const { dir: configured, git } = store.config.backup ?? {};
  const dir =
    to === undefined
      ? configured && resolvePath(configured, store.home, store.env)
      : resolvePath(to, store.cwd, store.env);
  const url = to === undefined ? git : undefined;
  if (!dir && !url) return undefined;
  if (dir) handBackOnExit(store.home, dir);
  try {
    requireMemory(store);
  } catch (error) {
    if (!fs.existsSync(store.memory)) await tellMemoryMissing(store);
    throw error;
  }

  // The loop's lock lets one run in at a time, so one name will do, and it clears what a crash left.
  const scratch = store.dryRun ? scratchFolder(store) : statePath(store, 'backup.tmp');
  try {
    if (!store.dryRun) removeTree(scratch);
    const snapshot = await takeSnapshot(store, path.join(scratch, 'snapshot'));
    const { manifest } = snapshot;
    const run = openRuns(store).find(({ job }) => job === UPKEEP)?.run;
    if (run) manifest.madeBy = { run, durationMs: Math.round(steadyMs() - began) };
    for (const file of manifest.damaged) {
      faults.push(
        `${path.join(store.home, file)} was cut or edited, and is backed up as it is. No sound backup is removed meanwhile. "loopkeeper verify" says where.`,
      );
    }

    let safe: BackupSnapshot | undefined;
    const withoutSecrets = async (): Promise<BackupSnapshot> => {
      safe ??= await withholdSecrets(store, snapshot, path.join(scratch, 'safe'));
      return safe;
    };
    const saving: Saving = { store, snapshot, withoutSecrets, scratch, signal };
    const local = dir ? await attempt(faults, () => toFolder(saving, dir)) : undefined;
    const remote = url ? await attempt(faults, () => toRemote(saving, url, local?.shrunk)) : undefined;
    await attempt(faults, () => tellWithheld(store, safe?.manifest.withheld ?? []));
    await attempt(faults, () => tellGaps(store, snapshot.leftOut));

    const { files } = (local ? snapshot : (safe ?? snapshot)).manifest;
    return {
      savedTo: [local, remote].flatMap((saved) => saved?.place ?? []),
      files: files.length,
      bytes: files.reduce((sum, file) => sum + file.bytes, 0),
      withheld: safe?.manifest.withheld ?? [],
      masked: maskedIn(safe?.manifest.files ?? []),
      kept: local?.kept ?? [],
      notes: notesOn(store, snapshot),
    };
  } finally {
    removeTree(scratch);
  }
}

async function toFolder({ store, snapshot, withoutSecrets }: Saving, dir: string): Promise<Saved> {
  const keep = store.config.backup?.keep ?? BACKUP.defaults.keep;
  const { folder, kept, shrunk } = await shelve(store, snapshot, { dir, keep, withoutSecrets });
  // Not only when it is news, since the run that found the loss may have been killed before it could tell.
  const last = kept.at(-1);
  const loss = last && sharpLoss(last.manifest.files, snapshot.manifest.files);
  const folders = kept.map((backup) => backup.folder);
  if (loss) await tellMemoryLost(store, loss, [last.folder], `Kept until you delete it: ${folders.join(', ')}`);
  return { place: folder, kept: folders, shrunk };
}

/** `isLossTold` spares the operator a second alert about the same loss of memory. */
async function toRemote(saving: Saving, url: string, isLossTold = false): Promise<Saved> {
  const { store, snapshot, withoutSecrets, scratch, signal } = saving;
  const branch = store.config.backup?.branch ?? BACKUP.defaults.branch;
  const name = `${withoutLogin(url)}, branch ${branch}`;
  const safe = await withoutSecrets();
  if (store.dryRun) return { place: name };
  const [tree, repository] = [path.join(scratch, 'tree'), path.join(scratch, 'git')];
  const place = { env: store.env, cwd: store.home, tree, repository, signal };
  const { commit, last } = await pushBackup(store, { url, branch }, place, safe);
  const loss = last && sharpLoss(last.manifest.files, snapshot.manifest.files);
  if (loss && !isLossTold) {
    const remote = url.includes(':') ? withoutLogin(url) : resolvePath(url, store.home, store.env);
    const source = [remote, '--branch', branch, '--commit', last.commit.slice(0, 12)];
    await tellMemoryLost(store, loss, source, 'The last backup that holds it stays in the history of its branch.');
  }
  return { place: `${name}, commit ${commit.slice(0, 12)}` };
}

function notesOn({ config, configProblem, memory }: Store, { leftOut }: BackupSnapshot): string[] {
  return [
    ...(configProblem ? [`${CONFIG_FILE} has a mistake, so the backup holds the last good one under that name.`] : []),
    ...leftOut.map(({ path: file, why }) => `${file} is left out: ${why}.`),
    ...(config.memory && !fs.existsSync(memory) ? [`memory is left out: ${memory} does not exist.`] : []),
  ];
}
