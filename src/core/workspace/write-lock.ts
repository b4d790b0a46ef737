import fs from 'node:fs';
import path from 'node:path';
import { codeOf, fault, messageOf } from '../../base/errors.ts';
import { sizeOf, statOf } from '../../base/files.ts';
import { hasChosenGroup, isOpenToAll, tighten } from '../../base/permissions.ts';
import type { HasFeatures } from '../../config/features.ts';
import { type Home, statePath } from '../../config/workspace.ts';
import { type Database, isCorrupt, type OpenDatabase, WAIT_MS } from '../../ledger/sqlite.ts';
import { runLedger } from '../runs/ledger.ts';

export const writeLockFile = (workspace: Home): string => statePath(workspace, 'write.lock');

/** Runs `work` as the workspace's only writer. It may be nested; it must not wait on a job, a host or a model. */
export type WriteLock = <T>(work: () => T) => T;

/**
 * The write lock is a transaction on an empty SQLite file: the kernel frees it when its holder dies, on every system.
 * Nothing else may open that file, since closing any descriptor of it drops this process's lock.
 */
export function writeLock(open: OpenDatabase, workspace: Home & HasFeatures): WriteLock {
  const locked = lastingWriteLock(open, workspace);
  return (work) => {
    try {
      return locked(work);
    } finally {
      locked.letGo();
    }
  };
}

/** The same, but the file stays open between uses until `letGo`, since opening it takes longer than locking it. */
export function lastingWriteLock(
  open: OpenDatabase,
  workspace: Home & HasFeatures,
  canDoWithout?: () => boolean,
): WriteLock & { letGo(): void } {
  const file = writeLockFile(workspace);
  let opened: { db: Database; inode: number | undefined } | undefined;
  let held = false;
  let isFirst = true;
  const inode = (): number | undefined => statOf(file)?.ino;

  function letGo(): void {
    if (held) return;
    opened?.db.close();
    opened = undefined;
  }

  /** False when another writer has it. */
  function tryAcquire(): boolean {
    try {
      // A file that has been replaced would lock nobody out.
      if (opened?.inode !== inode()) letGo();
      const isNew = !opened;
      opened ??= { db: open(file, { timeout: STILL_MS }), inode: inode() };
      // SQLite opens a file that it may not write for reading, and would then let every caller in at once.
      if (isNew) fs.accessSync(file, fs.constants.W_OK);
      opened.db.exec(`${isNew ? 'PRAGMA journal_mode = MEMORY; ' : ''}BEGIN IMMEDIATE`);
      return true;
    } catch (error) {
      letGo();
      if (!codeOf(error)) throw error;
      if (codeOf(error) === 'SQLITE_BUSY') return false;
      const advice = isCorrupt(error) ? ' It must be an empty file: empty it.' : '';
      throw fault(`Cannot take the write lock ${file}: ${messageOf(error)}.${advice}`);
    }
  }

  const locked: WriteLock = (work) => {
    if (held) return work();
    acquire(file, tryAcquire, canDoWithout);
    held = true;
    try {
      if (isFirst) closeState(path.dirname(file), workspace.features.ledgerFiles);
      isFirst = false;
      return work();
    } finally {
      held = false;
      opened?.db.exec('ROLLBACK');
    }
  };
  return Object.assign(locked, { letGo });
}

/** A crowd of writers moves the run ledger on all the while. One that has stopped does not. */
const STILL_MS = 5000;

function acquire(file: string, tryAcquire: () => boolean, canDoWithout = (): boolean => false): void {
  const progress = (): number => sizeOf(path.join(path.dirname(file), runLedger.file));
  for (let waited = STILL_MS; ; waited += STILL_MS) {
    const before = progress();
    if (tryAcquire()) return;
    if (waited >= WAIT_MS || (progress() === before && canDoWithout()))
      throw fault(`Another process has held ${file} for ${waited / 1000} s. Look for a stopped loopkeeper command.`);
  }
}

// Closing state/ to other users, where an earlier release or a copy has left it open.

/** Links are not followed. A folder stays open while it is the way to a file that has a group of its own. */
function closeTree(file: string, above: fs.Stats): 'closed' | 'leads-to-a-group' {
  const stats = fs.lstatSync(file, { throwIfNoEntry: false });
  if (!stats || stats.isSymbolicLink()) return 'closed';
  const isShared = hasChosenGroup(stats);
  if (stats.isDirectory() && isOpenToAll(stats)) {
    const within = isShared ? stats : above;
    const results = fs.readdirSync(file).map((name) => closeTree(path.join(file, name), within));
    if (results.includes('leads-to-a-group') && !hasChosenGroup(within)) return 'leads-to-a-group';
  }
  tighten(file, stats, above);
  return isShared ? 'leads-to-a-group' : 'closed';
}

/** All of an open state/ is closed, once. After that only our own record is looked at, which costs a start next to nothing. */
function closeState(state: string, ledgerFiles: readonly string[]): void {
  try {
    const stats = fs.statSync(state);
    if (isOpenToAll(stats)) closeTree(fs.realpathSync(state), fs.statSync(path.dirname(state)));
    else for (const name of [...ledgerFiles, 'loop.db', 'archive']) closeTree(path.join(state, name), stats);
  } catch (error) {
    // A folder in it that is another user's is no reason to stop a job.
    if (!codeOf(error)) throw error;
  }
}
