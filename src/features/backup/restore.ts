import fs from 'node:fs';
import path from 'node:path';
import { refusal } from '../../base/errors.ts';
import { appendDurably, isInside, namesIn, realPath, resolvePath, syncFolder } from '../../base/files.ts';
import { count, some } from '../../base/format.ts';
import { bootId, isAlive, isElsewhere } from '../../base/processes/processes.ts';
import { tracked } from '../../base/progress.ts';
import { sha256 } from '../../base/text.ts';
import { type Context, findHome, MEMORY_FOLDER, statePath, type Workspace } from '../../config/workspace.ts';
import { holderOf, isFlocked } from '../../core/runs/job-lock.ts';
import { runLedger } from '../../core/runs/ledger.ts';
import { RUN_VARIABLE } from '../../core/runs/process-tree.ts';
import { newRunId } from '../../core/runs/run-files.ts';
import { forgetWitness } from '../../core/workspace/witness.ts';
import { writeLock } from '../../core/workspace/write-lock.ts';
import { alteredFile, lastLine } from '../../ledger/lines.ts';
import { loadSqlite } from '../../ledger/sqlite.ts';
import { removeIndex } from '../../ledger/tables.ts';
import { ownPublicKey } from '../proofs/keys.ts';
import { type MaskedFile, maskedIn, scratchFolder } from './backup.ts';
import { chunksOf, makePrivateFolder, removeTree, writeNew } from './copy.ts';
import { hasRoomForMemory, type Move, planRestore, type RestorePlan, stampOf } from './restore-plan.ts';
import { isArchive, isLedger } from './scope.ts';
import { type BackupSource, unpack } from './unpack.ts';

export type RestoreOptions = BackupSource & { home?: string; memory?: string; force?: boolean; dryRun?: boolean };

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
  /** The files that the backup lacks because they held a secret. */
  withheld: string[];
  /** The ledgers that were damaged when it was made. */
  damaged: string[];
  /** A newer backup that was not taken, since a ledger in it is damaged. */
  passedOver: string | null;
  /** Earlier backups with memory that was lost before this one. */
  lostMemoryIn: string[];
  cancelled: string[];
  /** The public key that signed the backup's checkpoints, when the workspace does not have its private key. */
  missingKey: string | null;
};

type Place = Pick<Workspace, 'home' | 'env' | 'features'>;

export async function restore(context: Context, options: RestoreOptions): Promise<Restored> {
  if (context.env[RUN_VARIABLE]) throw refusal('This is running inside a job, and only the operator may restore.');
  const home = realPath(findHome(context, options.home));
  const place = { ...context, home };
  const scratch = scratchFolder(context);
  try {
    const backup = await unpack(context, options, scratch);
    const { manifest } = backup;
    // The backup's config does not get to choose a folder outside the workspace. Only the operator does.
    const configured = realPath(
      resolvePath(manifest.memory ?? backup.config.memory ?? MEMORY_FOLDER, home, context.env),
    );
    const inside = [configured, path.join(home, MEMORY_FOLDER)].find(
      (folder) => isInside(realPath(folder), home) && hasRoomForMemory(manifest, { home, memory: folder }),
    );
    const named = options.memory && resolvePath(options.memory, context.cwd, context.env);
    const memory = realPath(named || inside || path.join(home, 'restored-memory'));
    if (!options.memory && !isInside(memory, home))
      throw refusal(`Nothing was restored, because ${memory} is outside ${home}. --memory allows it.`);
    const plan = planRestore(backup, { ...place, memory });
    const { moves } = plan;
    const displaced = moves.filter(({ displaces }) => displaces).map(({ name }) => name);
    if (displaced.length > 0 && !options.force) {
      throw refusal(
        `Nothing was restored, because ${count(displaced.length, 'file')} in ${home} would be lost: ${some(displaced, 5)}. Add --force to keep a copy and go on, or restore elsewhere with --home.`,
      );
    }
    requireIdle(place);
    const keptIn = displaced.length > 0 ? statePath({ home }, `before-restore-${newRunId(context.now())}`) : null;
    if (!options.dryRun) await carryOut(place, plan, keptIn);
    // The backup was made after the ledger had lost lines, so what was spent is still not known.
    if (!options.dryRun && manifest.damaged.includes(`state/${runLedger.file}`)) {
      const ledger = statePath({ home }, runLedger.file);
      appendDurably(alteredFile(ledger), `${lastLine(ledger)?.text ?? ''}\n`);
    }
    const written = moves.filter(({ content }) => content);
    return {
      from: backup.name,
      at: manifest.at,
      home,
      memory,
      memoryExpectedAt: configured === memory ? null : configured,
      written: written.length,
      displaced,
      keptIn,
      masked: maskedIn(manifest.files).filter((file) => written.some(({ name }) => name === file.path)),
      withheld: manifest.withheld,
      damaged: manifest.damaged,
      passedOver: backup.passedOver ?? null,
      lostMemoryIn: manifest.keeps.map((name) => path.join(path.dirname(backup.name), name)).filter(fs.existsSync),
      cancelled: backup.cancelled,
      missingKey: backup.signer && ownPublicKey(home) !== backup.signer ? backup.signer : null,
    };
  } finally {
    removeTree(scratch);
  }
}

/** Goes by the locks, since the ledgers may be what is broken. */
function requireIdle(place: Place): void {
  const locks = statePath(place, 'locks');
  const running = namesIn(locks).filter((name) => {
    const holder = name.endsWith('.lock') ? holderOf(path.join(locks, name)) : undefined;
    if (holder && isElsewhere(holder.boot)) return isFlocked(place, path.join(locks, name));
    return (
      holder?.boot === bootId() &&
      [holder.wrapper, holder.leader].some((one) => one && one.pid !== process.pid && isAlive(one))
    );
  });
  if (running.length === 0) return;
  const jobs = running.map((name) => path.basename(name, '.lock'));
  throw refusal(
    `Nothing was restored, because a job is running in ${place.home}: ${some(jobs, 5)}. Wait, or end it with "loopkeeper pause".`,
  );
}

/** Not named after the file, whose name may be as long as a name can be. */
const besideOf = ({ to }: Move): string => path.join(path.dirname(to), `.${sha256(to).slice(0, 16)}.restore.tmp`);

function writeBeside(move: Move): void {
  const [{ content }, beside] = [move, besideOf(move)];
  if (!content) return;
  fs.rmSync(beside, { force: true });
  makePrivateFolder(path.dirname(beside));
  if ('link' in content) {
    fs.symlinkSync(content.link, beside);
    return;
  }
  writeNew(beside, chunksOf(content.from));
  if (content.entry.executable) fs.chmodSync(beside, 0o700);
  const time = new Date(content.entry.modifiedAt);
  fs.utimesSync(beside, time, time);
}

/** All the copying comes first, so that a full disk changes nothing and the lock is held only for renames. */
async function carryOut(place: Place, { moves, folders }: RestorePlan, keptIn: string | null): Promise<void> {
  makePrivateFolder(statePath(place));
  const locked = writeLock(await loadSqlite(), place);
  try {
    for (const move of tracked('Restoring files', moves, () => moves.length)) {
      if (keptIn && move.displaces) keep(move.to, path.join(keptIn, move.name));
      writeBeside(move);
    }
    for (const folder of folders) makePrivateFolder(folder);
    locked(() => {
      requireIdle(place);
      const changed = moves.find(({ to, seen }) => stampOf(to) !== seen);
      if (changed) throw refusal(`Nothing was restored, because ${changed.to} changed meanwhile. Try again.`);
      // The index would take a restored ledger for one that had been cut.
      if (moves.some(({ name }) => isLedger(place, name) || isArchive(name))) {
        removeIndex(statePath(place, 'loop.db'));
        forgetWitness(place);
      }
      for (const move of moves) {
        if (move.content) fs.renameSync(besideOf(move), move.to);
        else fs.rmSync(move.to);
      }
    });
    for (const folder of new Set(moves.map(({ to }) => path.dirname(to)))) syncFolder(folder);
  } finally {
    for (const move of moves) fs.rmSync(besideOf(move), { force: true });
  }
}

function keep(file: string, copy: string): void {
  makePrivateFolder(path.dirname(copy));
  if (fs.lstatSync(file).isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(file), copy);
  else writeNew(copy, chunksOf(file));
}
