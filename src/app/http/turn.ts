// Waiting until a store can be opened at once. A store waits for the write lock, and catches up, without yielding. That
// suits a command, but would stop every other request here.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../base/clock.ts';
import { codeOf, type Result } from '../../base/errors.ts';
import { statePath, type Workspace } from '../../config/workspace.ts';
import { writeLockFile } from '../../core/workspace/write-lock.ts';
import { startCommand } from '../../kit/api/child.ts';
import { HttpProblem } from '../../kit/api/failure.ts';
import { lengthOf } from '../../ledger/file.ts';
import type { Database, OpenDatabase } from '../../ledger/sqlite.ts';
import { indexOver, isCurrent } from '../../ledger/tables.ts';

const LONGEST_WAIT_MS = 30 * SECOND;
const POLL_MS = 15;

/** More ledger than this is indexed by another process. */
const LARGEST_BACKLOG = 1 << 20;

/** Asks a database one thing without waiting. A `problem` is the error's code. */
function peek<T>(open: OpenDatabase, file: string, ask: (db: Database) => T): Result<T> {
  let db: Database | undefined;
  try {
    db = open(file, { timeout: 0, fileMustExist: true });
    return { value: ask(db) };
  } catch (error) {
    return { problem: codeOf(error) };
  } finally {
    db?.close();
  }
}

export const isLocked = (open: OpenDatabase, workspace: Workspace): boolean =>
  peek(open, writeLockFile(workspace), (db) => db.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE')).problem ===
  'SQLITE_BUSY';

/** How many bytes of the ledgers the index has yet to take in. A ledger that has shrunk is taken in afresh. */
export function backlog(open: OpenDatabase, workspace: Workspace): number {
  const { ledgers } = workspace.features;
  const { value: offsets = [] } = peek(open, statePath(workspace, 'loop.db'), (db) =>
    isCurrent(db, ledgers) ? ledgers.map(indexOver(db).head).map(({ offset }) => offset) : [],
  );
  return ledgers.reduce((sum, { file }, i) => {
    const [length, offset] = [lengthOf(statePath(workspace, file)), offsets[i] ?? 0];
    return sum + (length < offset ? length : length - offset);
  }, 0);
}

/** Gives a wait that ends when the lock is free and little is left to index. */
export function turnTaking(stopwatch: () => number): (open: OpenDatabase, workspace: Workspace) => Promise<void> {
  let catchingUp: Promise<unknown> | undefined;

  async function awaitLock(open: OpenDatabase, workspace: Workspace): Promise<void> {
    for (const giveUp = stopwatch() + LONGEST_WAIT_MS; isLocked(open, workspace); await sleep(POLL_MS)) {
      if (stopwatch() < giveUp) continue;
      const held = `Another process has held ${writeLockFile(workspace)} for ${LONGEST_WAIT_MS / SECOND} s.`;
      throw new HttpProblem(503, `${held} Look for a stopped loopkeeper command.`);
    }
  }

  return async (open, workspace) => {
    if (backlog(open, workspace) > LARGEST_BACKLOG && fs.existsSync(writeLockFile(workspace))) {
      // Our own process may hold the lock for as long as it needs.
      if (!catchingUp) await awaitLock(open, workspace);
      catchingUp ??= startCommand({ ...workspace, dryRun: false }, { verb: 'runs' }).printed.finally(() => {
        catchingUp = undefined;
      });
      await catchingUp;
    }
    await awaitLock(open, workspace);
  };
}
