// From wherever a backup lies to a private copy that has been checked and is ready to use as a workspace.
import fs from 'node:fs';
import path from 'node:path';
import { bill } from '../../runs/billing.ts';
import { closeRun } from '../../runs/orphans.ts';
import type { Config } from '../../store/config/schema.ts';
import { messageOf, Problem, refusal, usageError } from '../../store/errors.ts';
import { openRuns, startOf } from '../../store/ledgers/run-queries.ts';
import { latestCheckpoint } from '../../store/proofs/checkpoints.ts';
import { openStore } from '../../store/store.ts';
import { oneLine } from '../../store/text.ts';
import { verifyLedgers } from '../../store/verify.ts';
import { type Context, openWorkspace, resolvePath } from '../../store/workspace.ts';
import { chunksOf, writeNew } from './copy.ts';
import { newestIn } from './folder.ts';
import { DEFAULT_BRANCH, fetchBackup, withoutLogin } from './git.ts';
import { MANIFEST, type Manifest, readManifest } from './manifest.ts';

export type Source = { from: string; branch?: string; commit?: string };

/** `cancelled` names the jobs that were running when the backup was made. `signer` signed its last checkpoint. */
export type Unpacked = {
  name: string;
  folder: string;
  manifest: Manifest;
  config: Config;
  cancelled: string[];
  signer?: string;
};

export async function unpack(context: Context, source: Source, scratch: string): Promise<Unpacked> {
  const { name, found } = await locate(context, source, scratch);
  const unusable = (why: string): Error => refusal(`Nothing was restored, because ${name} cannot be used: ${why}.`);
  const manifest = readManifest(found);
  if (typeof manifest === 'string') throw unusable(manifest);

  const folder = path.join(scratch, 'checked');
  fs.mkdirSync(folder);
  for (const { path: file, sha256 } of manifest.files) {
    const [from, to] = [path.join(found, file), path.join(folder, file)];
    const shown = oneLine(file, 200);
    if (!fs.lstatSync(from, { throwIfNoEntry: false })?.isFile()) throw unusable(`${shown} is missing`);
    if (fs.existsSync(to)) throw unusable(`it lists ${shown} twice`);
    if (writeNew(to, chunksOf(from)).sha256 !== sha256) throw unusable(`${shown} is not as it was when it was saved`);
  }
  for (const { file, problem } of verifyLedgers(folder)) {
    if (problem) throw unusable(`${file}:${problem.line}: ${problem.cause}`.replaceAll(`${folder}/`, ''));
  }
  try {
    return {
      name,
      folder,
      manifest,
      signer: latestCheckpoint({ home: folder })?.signer,
      ...(await closeOpenRuns(context, folder, manifest)),
    };
  } catch (error) {
    throw error instanceof Problem ? unusable(messageOf(error).replaceAll(`${folder}/`, '').replace(/\.$/, '')) : error;
  }
}

async function locate(context: Context, { from, branch, commit }: Source, scratch: string) {
  if (commit !== undefined && !/^[0-9a-f]{4,64}$/i.test(commit))
    throw usageError('--commit needs the hash of a commit.');
  const local = resolvePath(from, context.cwd, context.env);
  const has = (name: string): boolean => fs.existsSync(path.join(local, name));
  const isFolder = fs.statSync(local, { throwIfNoEntry: false })?.isDirectory();
  if (isFolder && !branch && !commit) {
    if (has(MANIFEST)) return { name: local, found: local };
    const newest = newestIn(local, context.now());
    if (newest) return { name: newest, found: newest };
  }
  if (!from.includes(':') && !has('HEAD') && !has('.git')) {
    throw usageError(
      `There is no whole backup at ${local}. Name a backup, the folder that holds them, or a git remote.`,
    );
  }
  const [tree, repository] = [path.join(scratch, 'tree'), path.join(scratch, 'git')];
  await fetchBackup({ url: from, branch: branch ?? DEFAULT_BRANCH }, { ...context, tree, repository }, commit);
  return { name: withoutLogin(from), found: tree };
}

/**
 * Left open, the runs in flight at the backup would be taken for orphans, which are failures. The clock stands at the
 * backup's time, so that restoring it twice gives the same ledger.
 */
async function closeOpenRuns(context: Context, home: string, { at, madeBy }: Manifest) {
  const store = await openStore(await openWorkspace(context, { home, at }));
  try {
    const open = openRuns(store);
    for (const run of open) {
      const isMaker = run.run === madeBy?.run;
      const ending = isMaker
        ? ({ status: 'ok', durationMs: madeBy.durationMs } as const)
        : ({
            status: 'cancelled',
            durationMs: store.now() - startOf(run),
            error: 'it was still running when the backup was made',
          } as const);
      closeRun(
        store,
        run,
        isMaker ? ending : { ...ending, ...bill(store, run, { printed: [], written: { reports: [] } }, 'stopped') },
      );
    }
    return { config: store.config, cancelled: open.filter(({ run }) => run !== madeBy?.run).map(({ job }) => job) };
  } finally {
    store.close();
  }
}
