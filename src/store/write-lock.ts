import fs from 'node:fs';
import path from 'node:path';
import { closeState } from './close-state.ts';
import { codeOf, fault, messageOf } from './errors.ts';
import { type Database, isCorrupt, type OpenDatabase, WAIT_MS } from './sqlite.ts';
import { type Home, statePath } from './workspace.ts';

export const writeLockFile = (workspace: Home): string => statePath(workspace, 'write.lock');

/** Runs `work` as the workspace's only writer. It may be nested; it must not wait on a job, a host or a model. */
export type WriteLock = <T>(work: () => T) => T;

/**
 * The write lock is a transaction on an empty SQLite file: the kernel frees it when its holder dies, on every system.
 * Nothing else may open that file, since closing any descriptor of it drops this process's lock.
 */
export function writeLock(open: OpenDatabase, file: string): WriteLock {
  let held = false;
  let isFirst = true;
  return (work) => {
    if (held) return work();
    const lock = acquire(open, file);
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

function acquire(open: OpenDatabase, file: string): Database {
  let lock: Database | undefined;
  try {
    lock = open(file);
    // SQLite opens a file that it may not write for reading, and would then let every caller in at once.
    fs.accessSync(file, fs.constants.W_OK);
    lock.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE');
    return lock;
  } catch (error) {
    lock?.close();
    if (!codeOf(error)) throw error;
    throw fault(
      codeOf(error) === 'SQLITE_BUSY'
        ? `Another process has held ${file} for ${WAIT_MS / 1000} s. Look for a stopped loopkeeper command.`
        : `Cannot take the write lock ${file}: ${messageOf(error)}.${isCorrupt(error) ? ' It must be an empty file: empty it.' : ''}`,
    );
  }
}
