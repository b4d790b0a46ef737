import fs from 'node:fs';
import path from 'node:path';
import { closeState } from './close-state.ts';
import { codeOf, fault, messageOf } from './errors.ts';
import { sizeOf } from './files.ts';
import { runLedger } from './ledgers/runs.ts';
import { type Database, isCorrupt, type OpenDatabase, WAIT_MS } from './sqlite.ts';
import { type Home, statePath } from './workspace.ts';

export const writeLockFile = (workspace: Home): string => statePath(workspace, 'write.lock');

/** Runs `work` as the workspace's only writer. It may be nested; it must not wait on a job, a host or a model. */
export type WriteLock = <T>(work: () => T) => T;

/**
 * The write lock is a transaction on an empty SQLite file: the kernel frees it when its holder dies, on every system.
 * Nothing else may open that file, since closing any descriptor of it drops this process's lock.
 */
export function writeLock(open: OpenDatabase, file: string, canDoWithout?: () => boolean): WriteLock {
  let held = false;
  let isFirst = true;
  return (work) => {
    if (held) return work();
    const lock = acquire(open, file, canDoWithout);
    held = true;
    try {
      if (isFirst) closeState(path.dirname(file));
      isFirst = false;
      return work();
    } finally {
      held = false;
      lock.close();
    }
  };
}

/** A crowd of writers moves the run ledger on all the while. One that has stopped does not. */
const STILL_MS = 5000;

function acquire(open: OpenDatabase, file: string, canDoWithout = (): boolean => false): Database {
  const progress = (): number => sizeOf(path.join(path.dirname(file), runLedger.file));
  for (let waited = STILL_MS; ; waited += STILL_MS) {
    const before = progress();
    const lock = tryAcquire(open, file);
    if (lock) return lock;
    if (waited >= WAIT_MS || (progress() === before && canDoWithout()))
      throw fault(`Another process has held ${file} for ${waited / 1000} s. Look for a stopped loopkeeper command.`);
  }
}

function tryAcquire(open: OpenDatabase, file: string): Database | undefined {
  let lock: Database | undefined;
  try {
    lock = open(file, { timeout: STILL_MS });
    // SQLite opens a file that it may not write for reading, and would then let every caller in at once.
    fs.accessSync(file, fs.constants.W_OK);
    lock.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE');
    return lock;
  } catch (error) {
    lock?.close();
    if (!codeOf(error)) throw error;
    if (codeOf(error) === 'SQLITE_BUSY') return undefined;
    throw fault(
      `Cannot take the write lock ${file}: ${messageOf(error)}.${isCorrupt(error) ? ' It must be an empty file: empty it.' : ''}`,
    );
  }
}
