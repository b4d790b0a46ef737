import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { newRunId } from '../../runs/run-files.ts';
import { steadyMs } from '../../store/clock.ts';
import { isBug, messageOf, usageError } from '../../store/errors.ts';
import { openRuns } from '../../store/ledgers/run-queries.ts';
import { realPath } from '../../store/paths.ts';
import type { Store } from '../../store/store.ts';
import { type Context, resolvePath, statePath } from '../../store/workspace.ts';
import { removeTree, writeNew } from './copy.ts';
import { DEFAULT_KEEP, shelve } from './folder.ts';
import { DEFAULT_BRANCH, pushBackup, withoutLogin } from './git.ts';
import { type Entry, FOLDERS, MANIFEST, type Manifest, UPKEEP } from './manifest.ts';
import { maskerFor } from './mask.ts';
import { takeSnapshot } from './snapshot.ts';

export type MaskedFile = { path: string; places: number };

export type Backup = {
  /** Each place that has it now, or in a dry run would. */
  savedTo: string[];
  files: number;
  bytes: number;
  masked: MaskedFile[];
  notes: string[];
};

export const maskedIn = (files: readonly Entry[]): MaskedFile[] =>
  files.flatMap(({ path: file, masked }) => (masked ? [{ path: file, places: masked }] : []));

export const scratchFolder = ({ env }: Context): string =>
  fs.mkdtempSync(path.join(env.TMPDIR || os.tmpdir(), 'loopkeeper-'));

/** Does one part of the upkeep. If the disk or a remote fails it, that joins `faults` and the other parts go on. */
export async function attempt<T>(faults: string[], part: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await part();
  } catch (error) {
    if (isBug(error)) throw error;
    faults.push(messageOf(error));
    return undefined;
  }
}

/** Backs up to each configured place, or only to the folder `to`. Undefined when there is no place. */
export async function backUp(
  store: Store,
  faults: string[],
  to?: string,
  signal?: AbortSignal,
): Promise<Backup | undefined> {
  const began = steadyMs();
  const { dir: configured, git, branch = DEFAULT_BRANCH, keep = DEFAULT_KEEP } = store.config.backup ?? {};
  const dir =
    to === undefined
      ? configured && resolvePath(configured, store.home, store.env)
      : resolvePath(to, store.cwd, store.env);
  const url = to === undefined ? git : undefined;
  if (!dir && !url) return undefined;
  if (
    dir &&
    [store.memory, ...FOLDERS.map((name) => path.join(store.home, name))].map(realPath).includes(realPath(dir))
  ) {
    throw usageError(`${dir} is itself backed up, so each backup would hold the ones before. Choose another folder.`);
  }

  // The loop's lock lets one run in at a time, so one name will do, and it clears what a crash left.
  const scratch = store.dryRun ? scratchFolder(store) : statePath(store, 'backup.tmp');
  const [tree, repository] = [path.join(scratch, 'tree'), path.join(scratch, 'git')];
  try {
    if (!store.dryRun) removeTree(scratch);
    const { notes, ...snapshot } = await takeSnapshot(store, tree, maskerFor(store), dir);
    const run = openRuns(store).find(({ job }) => job === UPKEEP)?.run;
    const manifest: Manifest = {
      format: 1,
      ...snapshot,
      madeBy: run ? { run, durationMs: Math.round(steadyMs() - began) } : undefined,
    };
    writeNew(path.join(tree, MANIFEST), [Buffer.from(`${JSON.stringify(manifest, null, 1)}\n`)]);

    const toFolder = (folder: string): string =>
      store.dryRun ? folder : shelve(tree, manifest, folder, newRunId(store.now()), keep);
    const toRemote = async (remote: string): Promise<string> => {
      const place = { env: store.env, cwd: store.home, tree, repository, signal };
      const commit = store.dryRun
        ? ''
        : `, commit ${(await pushBackup({ url: remote, branch }, place, manifest)).slice(0, 12)}`;
      return `${withoutLogin(remote)}, branch ${branch}${commit}`;
    };
    const saved = [
      dir && (await attempt(faults, () => toFolder(dir))),
      url && (await attempt(faults, () => toRemote(url))),
    ];
    const { files } = manifest;
    const bytes = files.reduce((sum, file) => sum + file.bytes, 0);
    return {
      savedTo: saved.flatMap((place) => place || []),
      files: files.length,
      bytes,
      masked: maskedIn(files),
      notes,
    };
  } finally {
    removeTree(scratch);
  }
}
