// Opening the workspace for one request. A store waits for the write lock, and catches up, without yielding. That suits
// a command, but would stop every other request here, so both are seen to before a handler gets one.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { MiddlewareHandler } from 'hono';
import { endEditedOverrides } from '../../runs/limits.ts';
import { reapOrphans } from '../../runs/orphans.ts';
import { SECOND } from '../../store/clock.ts';
import { codeOf, EXIT, messageOf } from '../../store/errors.ts';
import { lengthOf } from '../../store/ledger-file.ts';
import { indexOver, isCurrent } from '../../store/ledger-index.ts';
import { INDEXED_LEDGERS } from '../../store/ledgers/indexed.ts';
import { type Database, loadSqlite, type OpenDatabase } from '../../store/sqlite.ts';
import { openStore, type Store } from '../../store/store.ts';
import {
  type Context,
  openWorkspace,
  openWorkspaceRegardless,
  statePath,
  type Workspace,
  type WorkspaceOptions,
} from '../../store/workspace.ts';
import { commandApart } from './apart.ts';
import type { ServerEnv } from './env.ts';
import { HttpProblem } from './failure.ts';

const LONGEST_WAIT_MS = 30 * SECOND;
const POLL_MS = 15;

/** More ledger than this is indexed by another process. */
const LARGEST_BACKLOG = 1 << 20;

/** Asks a database one thing without waiting. Gives the code of the error if it cannot. */
function peek<T>(open: OpenDatabase, file: string, ask: (db: Database) => T): T | string {
  let db: Database | undefined;
  try {
    db = open(file, { timeout: 0, fileMustExist: true });
    return ask(db);
  } catch (error) {
    return codeOf(error);
  } finally {
    db?.close();
  }
}

const writeLockOf = (workspace: Workspace): string => statePath(workspace, 'write.lock');

const isLocked = (open: OpenDatabase, workspace: Workspace): boolean =>
  peek(open, writeLockOf(workspace), (db) => db.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE')) ===
  'SQLITE_BUSY';

/** How many bytes of the ledgers the index has yet to take in. A ledger that has shrunk is taken in afresh. */
function backlog(open: OpenDatabase, workspace: Workspace): number {
  const offsets = peek(open, statePath(workspace, 'loop.db'), (db) =>
    isCurrent(db) ? INDEXED_LEDGERS.map(indexOver(db).head).map(({ offset }) => offset) : [],
  );
  return INDEXED_LEDGERS.reduce((sum, { file }, i) => {
    const [length, offset] = [lengthOf(statePath(workspace, file)), (Array.isArray(offsets) && offsets[i]) || 0];
    return sum + (length < offset ? length : length - offset);
  }, 0);
}

/** Gives each request its `read`, `write` and `regardless`. */
export function visits(
  context: Context,
  options: WorkspaceOptions,
  stopwatch: () => number,
): MiddlewareHandler<ServerEnv> {
  let catchingUp: Promise<unknown> | undefined;

  async function awaitLock(open: OpenDatabase, workspace: Workspace): Promise<void> {
    for (const giveUp = stopwatch() + LONGEST_WAIT_MS; isLocked(open, workspace); await sleep(POLL_MS)) {
      if (stopwatch() < giveUp) continue;
      const held = `Another process has held ${writeLockOf(workspace)} for ${LONGEST_WAIT_MS / SECOND} s.`;
      throw new HttpProblem(503, `${held} Look for a stopped loopkeeper command.`);
    }
  }

  async function awaitTurn(open: OpenDatabase, workspace: Workspace): Promise<void> {
    if (backlog(open, workspace) > LARGEST_BACKLOG && fs.existsSync(writeLockOf(workspace))) {
      // Our own process may hold the lock for as long as it needs.
      if (!catchingUp) await awaitLock(open, workspace);
      catchingUp ??= commandApart({ ...workspace, dryRun: false }, { verb: 'runs' }).printed.finally(() => {
        catchingUp = undefined;
      });
      await catchingUp;
    }
    await awaitLock(open, workspace);
  }

  /** A config that has never been good is no fault of the request's. */
  const current = (): Promise<Workspace> =>
    openWorkspace(context, options).catch((error) => {
      throw new HttpProblem(500, messageOf(error), EXIT.usage);
    });

  /** What any gate would record. A dry run's store could only do it in a copy of the whole index, on every request. */
  function tidy(store: Store): void {
    try {
      reapOrphans(store);
      endEditedOverrides(store);
    } catch (error) {
      context.warn(messageOf(error));
    } finally {
      store.close();
    }
  }

  return async (c, next) => {
    const opened: Store[] = [];
    const storeOf = async (workspace: Workspace): Promise<Store> => {
      const store = await openStore(workspace);
      opened.push(store);
      return store;
    };
    c.set('regardless', async () => storeOf(await openWorkspaceRegardless(context, options)));
    c.set('write', async () => {
      await awaitTurn(await loadSqlite(), await current());
      // The config may have changed during the wait.
      return storeOf(await current());
    });
    c.set('read', async () => {
      const [open, workspace] = [await loadSqlite(), await current()];
      if (backlog(open, workspace) > 0) await awaitTurn(open, workspace);
      if (!workspace.dryRun && !isLocked(open, workspace)) tidy(await openStore(workspace));
      const store = await storeOf({ ...workspace, dryRun: true });
      reapOrphans(store);
      return store;
    });
    try {
      await next();
    } finally {
      for (const store of opened) store.close();
    }
  };
}
