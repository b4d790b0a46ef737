import fs from 'node:fs';
import path from 'node:path';
import { holderOf } from '../../runs/job-lock.ts';
import { RUN_VARIABLE } from '../../runs/process-tree.ts';
import { bootId, isAlive } from '../../runs/processes.ts';
import { newRunId } from '../../runs/run-files.ts';
import { refusal } from '../../store/errors.ts';
import { syncFolder } from '../../store/files.ts';
import { count, some } from '../../store/format.ts';
import { removeIndex } from '../../store/ledger-index.ts';
import { isInside, realPath } from '../../store/paths.ts';
import { ownPublicKey } from '../../store/proofs/keys.ts';
import { loadSqlite } from '../../store/sqlite.ts';
import { type Context, findHome, resolvePath, statePath } from '../../store/workspace.ts';
import { writeLock, writeLockFile } from '../../store/write-lock.ts';
import { type MaskedFile, maskedIn, scratchFolder } from './backup.ts';
import { chunksOf, namesIn, removeTree, writeNew } from './copy.ts';
import { isArchive, isLedger } from './manifest.ts';
import { fingerprint, type Move, planRestore } from './restore-plan.ts';
import { type Source, unpack } from './unpack.ts';

export type RestoreOptions = Source & { home?: string; memory?: string; force?: boolean; dryRun?: boolean };

export type Restored = {
  from: string;
  at: string;
  home: string;
  memory: string;
  /** Where the config looks for memory, when that is not where it was put. */
  memoryExpectedAt: string | null;
  written: number;
  /** The workspace's own files that gave way, and the folder that has them now. */
  displaced: string[];
  keptIn: string | null;
  masked: MaskedFile[];
  cancelled: string[];
  /** The public key that signed the backup's checkpoints, when the workspace does not have its private key. */
  missingKey: string | null;
};

export async function restore(context: Context, options: RestoreOptions): Promise<Restored> {
  if (context.env[RUN_VARIABLE]) throw refusal('This is running inside a job, and only the operator may restore.');
  const home = realPath(findHome(context, options.home));
  const scratch = scratchFolder(context);
  try {
    const backup = await unpack(context, options, scratch);
    // The backup's config does not get to choose a folder outside the workspace. Only the operator does.
    const configured = realPath(resolvePath(backup.config.memory ?? 'memory', home, context.env));
    const inside = [configured, path.join(home, 'memory')].find((folder) => isInside(realPath(folder), home));
    const memory = realPath(
      options.memory
        ? resolvePath(options.memory, context.cwd, context.env)
        : (inside ?? path.join(home, 'restored-memory')),
    );
    if (!options.memory && !isInside(memory, home))
      throw refusal(`Nothing was restored, because ${memory} is outside ${home}. --memory allows it.`);
    const moves = planRestore(backup, { home, memory });
    const displaced = moves.filter(({ displaces }) => displaces).map(({ name }) => name);
    if (displaced.length > 0 && !options.force) {
      throw refusal(
        `Nothing was restored, because ${count(displaced.length, 'file')} in ${home} would be lost: ${some(displaced, 5)}. Add --force to keep a copy and go on, or restore elsewhere with --home.`,
      );
    }
    requireIdle(home);
    const keptIn = displaced.length > 0 ? statePath({ home }, `before-restore-${newRunId(context.now())}`) : null;
    if (!options.dryRun) await carryOut(home, moves, keptIn);
    const written = moves.filter(({ from }) => from);
    return {
      from: backup.name,
      at: backup.manifest.at,
      home,
      memory,
      memoryExpectedAt: configured === memory ? null : configured,
      written: written.length,
      displaced,
      keptIn,
      masked: maskedIn(backup.manifest.files).filter((file) => written.some(({ name }) => name === file.path)),
      cancelled: backup.cancelled,
      missingKey: backup.signer && ownPublicKey(home) !== backup.signer ? backup.signer : null,
    };
  } finally {
    removeTree(scratch);
  }
}

/** Goes by the locks, since the ledgers may be what is broken. */
function requireIdle(home: string): void {
  const locks = statePath({ home }, 'locks');
  const running = namesIn(locks).filter((name) => {
    const holder = name.endsWith('.lock') ? holderOf(path.join(locks, name)) : undefined;
    return (
      holder?.boot === bootId() &&
      [holder.wrapper, holder.leader].some((one) => one && one.pid !== process.pid && isAlive(one))
    );
  });
  if (running.length === 0) return;
  const jobs = some(
    running.map((name) => path.basename(name, '.lock')),
    5,
  );
  throw refusal(
    `Nothing was restored, because a job is running in ${home}: ${jobs}. Wait, or end it with "loopkeeper pause".`,
  );
}

const besideOf = ({ to }: Move): string => path.join(path.dirname(to), `.${path.basename(to)}.restore.tmp`);

/** All the copying comes first, so that a full disk changes nothing and the lock is held only for renames. */
async function carryOut(home: string, moves: readonly Move[], keptIn: string | null): Promise<void> {
  const locked = writeLock(await loadSqlite(), writeLockFile({ home }));
  try {
    for (const move of moves) {
      if (keptIn && move.displaces) keep(move.to, path.join(keptIn, move.name));
      if (!move.from) continue;
      fs.rmSync(besideOf(move), { force: true });
      writeNew(besideOf(move), chunksOf(move.from));
      const time = new Date(move.modifiedAt ?? 0);
      fs.utimesSync(besideOf(move), time, time);
    }
    locked(() => {
      requireIdle(home);
      const changed = moves.find(({ to, seen }) => fingerprint(to) !== seen);
      if (changed) throw refusal(`Nothing was restored, because ${changed.to} changed meanwhile. Try again.`);
      // The index would take a restored ledger for one that had been cut.
      if (moves.some(({ name }) => isLedger(name) || isArchive(name))) removeIndex(statePath({ home }, 'loop.db'));
      for (const move of moves) {
        if (move.from) fs.renameSync(besideOf(move), move.to);
        else fs.rmSync(move.to);
      }
    });
    for (const folder of new Set(moves.map(({ to }) => path.dirname(to)))) syncFolder(folder);
  } finally {
    for (const move of moves) fs.rmSync(besideOf(move), { force: true });
  }
}

function keep(file: string, copy: string): void {
  fs.mkdirSync(path.dirname(copy), { recursive: true, mode: 0o700 });
  if (fs.lstatSync(file).isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(file), copy);
  else writeNew(copy, chunksOf(file));
}
