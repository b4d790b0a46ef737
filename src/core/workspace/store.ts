import fs from 'node:fs';
import { codeOf, isBug, Problem } from '../../base/errors.ts';
import {
  allows,
  appendDurably,
  isPrivate,
  keepAsPrivateAs,
  makeDatabasePrivate,
  makePrivate,
  statOf,
} from '../../base/files.ts';
import { statePath, type Workspace } from '../../config/workspace.ts';
import { lengthOf } from '../../ledger/file.ts';
import { alteredFile, appendLines, encode, type Head, mendTail, readLines, stillHolds } from '../../ledger/lines.ts';
import { isCorrupt, loadSqlite, type OpenDatabase } from '../../ledger/sqlite.ts';
import {
  type AnyLedger,
  absorbReadable,
  createTables,
  type Index,
  indexOver,
  isCurrent,
  type Ledger,
  type Queries,
  removeIndex,
  usesTablesOf,
} from '../../ledger/tables.ts';
import { runLedger } from '../runs/ledger.ts';
import { lostWitness, lowerWitness } from './witness.ts';
import { lastingWriteLock, writeLockFile } from './write-lock.ts';

/** A workspace with its ledgers. Queries see all that was recorded when the store was opened or last transacted. */
export type Store = Workspace &
  Queries & {
    /** Check and record as one step: takes the write lock, catches up, and runs `work`. */
    transact<T>(work: () => T): T;
    /** Commits events to a ledger. In a dry run they reach only a private copy of the index. */
    append<E extends { type: string }>(ledger: Ledger<E>, ...events: NoInfer<E>[]): void;
    /** The ledgers that cannot be read to their ends, by file, and why. To ask about one of them, or to add to it, throws that. */
    damage(): ReadonlyMap<string, unknown>;
    /** Asks about the lines before any damage, for what is better off with old news than with none. */
    readable: Queries;
    /** It has no history, and its lines reach the ledger later. */
    isAside?: true;
    /** Lets go of the index, as before a long wait. The next use opens it again. */
    close(): void;
  };

/** With `canDoWithout`, it does not wait long for a writer that has stopped. */
export async function openStore(workspace: Workspace, canDoWithout?: () => boolean): Promise<Store> {
  return storeOver(workspace, await loadSqlite(), undefined, canDoWithout);
}

/**
 * A dry run's store over the lines that can still be read, and how many could not. It is for showing a person how
 * things stand. Nothing may be decided by it, since a line that it lacks could be the one that says no. `narrow` may have a
 * ledger pass over more.
 */
export async function openSalvaged(
  workspace: Workspace,
  narrow = (ledger: AnyLedger): AnyLedger => ledger,
): Promise<{ store: Store; unread: number }> {
  const open = await loadSqlite();
  const db = open(':memory:');
  createTables(db, workspace.features.ledgers);
  const index = indexOver(db);
  let unread = 0;
  for (const ledger of workspace.features.ledgers)
    unread += absorbReadable(index, narrow(ledger), statePath(workspace, ledger.file));
  return { store: storeOver({ ...workspace, dryRun: true }, open, index), unread };
}

function storeOver(workspace: Workspace, open: OpenDatabase, given?: Index, canDoWithout?: () => boolean): Store {
  const { ledgers } = workspace.features;
  const indexFile = statePath(workspace, 'loop.db');
  const pathOf = (ledger: AnyLedger): string => statePath(workspace, ledger.file);
  const lockFile = writeLockFile(workspace);
  const locked = lastingWriteLock(open, workspace, canDoWithout);
  const mayWrite = (): boolean =>
    isWritable(statePath(workspace)) && (!fs.existsSync(lockFile) || isWritable(lockFile));
  let index = given;
  let transacting = false;
  const damage = new Map<AnyLedger, unknown>();
  /** How each ledger's file stood when the open index was last level with it. */
  const levelAt = new Map<AnyLedger, string>();

  function stampOf(ledger: AnyLedger): string {
    const stats = statOf(pathOf(ledger));
    return `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;
  }

  /** A ledger's trouble is its own, and the others go on. */
  function tryLedger<T>(ledger: AnyLedger, work: () => T): T | undefined {
    try {
      return damage.has(ledger) ? undefined : work();
    } catch (error) {
      if (isBug(error) || codeOf(error).startsWith('SQLITE_')) throw error;
      damage.set(ledger, error);
      return undefined;
    }
  }

  function close(): void {
    index?.db.close();
    index = undefined;
    damage.clear();
    levelAt.clear();
    locked.letGo();
  }

  /** The index on disk, unless it is missing, corrupt or from another release. */
  function connect(): Index | undefined {
    if (!fs.existsSync(indexFile)) return undefined;
    const db = open(indexFile);
    try {
      db.pragma('synchronous = NORMAL');
      if (isCurrent(db, ledgers)) return indexOver(db);
    } catch (error) {
      if (!isUnusable(error)) {
        db.close();
        throw error;
      }
    }
    db.close();
    return undefined;
  }

  function create(file: string): Index {
    close();
    if (file === indexFile) removeIndex(file);
    const db = open(file);
    db.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL');
    createTables(db, ledgers);
    return indexOver(db);
  }

  const isLevel = (candidate: Index): boolean =>
    ledgers.every((ledger) => {
      const head = candidate.head(ledger);
      return tryLedger(ledger, () => lengthOf(pathOf(ledger)) === head.offset && stillHolds(pathOf(ledger), head));
    });

  function catchUp(target: Index, mend: boolean, ledger: AnyLedger): void {
    const path = pathOf(ledger);
    if (lengthOf(path) <= target.head(ledger).offset) return;
    const absorbRest = (): void => {
      for (const batch of readLines(path, target.head(ledger).offset)) {
        if (!target.db.memory && isPrivate(path)) makeDatabasePrivate(indexFile);
        try {
          target.absorb(ledger, path, batch);
        } catch (error) {
          // One by one, to get as far as the line that is damaged.
          if (!(error instanceof Problem)) throw error;
          for (const line of batch) target.absorb(ledger, path, [line]);
        }
      }
    };
    absorbRest();
    if (!mend || lengthOf(path) <= target.head(ledger).offset) return;
    mendTail(path, target.head(ledger), workspace.warn);
    absorbRest();
  }

  /** Says that a ledger has lost the line `head`, and keeps that line until the operator has seen to it. */
  function reportLoss(ledger: AnyLedger, { lines, text }: Head): void {
    const path = pathOf(ledger);
    const what = fs.existsSync(path)
      ? `was cut or edited at or before line ${lines}`
      : `has gone, with ${lines} lines or more`;
    workspace.warn(`${path} ${what}. The ledger counts as it is now.`);
    if (workspace.dryRun) return;
    keepAsPrivateAs(path, alteredFile(path));
    appendDurably(alteredFile(path), `${text}\n`);
    if (ledger === runLedger) lowerWitness(workspace, text);
  }

  /** With no index to show what the ledgers had, the witness is all that can. */
  function createOnDisk(): Index {
    const lost = tryLedger(runLedger, () => lostWitness(workspace));
    if (lost) reportLoss(runLedger, lost);
    return create(indexFile);
  }

  /** Under the write lock: brings the index on disk level with the ledgers, starting afresh if it cannot be trusted. */
  function level(afresh = false): Index {
    try {
      const wasOpen = !afresh && index !== undefined;
      damage.clear();
      index = afresh ? createOnDisk() : (index ?? connect() ?? createOnDisk());
      const current = index;
      const stamps = new Map(ledgers.map((ledger) => [ledger, tryLedger(ledger, () => stampOf(ledger))]));
      const moved = ledgers.filter((ledger) => !levelAt.has(ledger) || levelAt.get(ledger) !== stamps.get(ledger));
      const changed = moved.find((ledger) =>
        tryLedger(ledger, () => !stillHolds(pathOf(ledger), current.head(ledger))),
      );
      if (changed && wasOpen) {
        // A restore or a repair replaces the index with the ledgers, and this may be the old one.
        close();
        return level();
      }
      if (changed) {
        // The old index is the only evidence, so it stays until a copy of its last line has been made.
        reportLoss(changed, current.head(changed));
        return workspace.dryRun ? inMemory() : level(true);
      }
      for (const ledger of moved) tryLedger(ledger, () => catchUp(current, !workspace.dryRun, ledger));
      for (const [ledger, stamp = ''] of stamps) if (!damage.has(ledger)) levelAt.set(ledger, stamp);
      return current;
    } catch (error) {
      if (afresh || !isUnusable(error)) throw error;
      return level(true);
    }
  }

  function inMemory(): Index {
    const fresh = create(':memory:');
    index = fresh;
    for (const ledger of ledgers) tryLedger(ledger, () => catchUp(fresh, false, ledger));
    return fresh;
  }

  /** An index that is up to date. A reader takes the lock only when there is catching up to do. */
  function current(): Index {
    if (index) return index;
    try {
      index = connect();
      if (index && isLevel(index)) return index;
    } catch (error) {
      if (!isUnusable(error) && !codeOf(error).startsWith('SQLITE_')) throw error;
    }
    close();
    const hasHistory = ledgers.some((ledger) => fs.existsSync(pathOf(ledger)));
    const onDisk = workspace.dryRun ? fs.existsSync(lockFile) : hasHistory || lostWitness(workspace);
    if (!onDisk || !mayWrite()) return inMemory();
    try {
      return locked(level);
    } catch (error) {
      // Even to read the index takes room on the disk, and a full one is when the operator most wants to look.
      if (workspace.dryRun && isOutOfRoom(error)) return inMemory();
      throw error;
    }
  }

  /** A query is a pure function of the ledgers, so one that meets a corrupt page is simply asked again. */
  function query<T>(ask: (from: Index) => T): T {
    try {
      return ask(current());
    } catch (error) {
      if (!isUnusable(error) || index?.db.memory) throw error;
      return ask(mayWrite() ? locked(() => level(true)) : inMemory());
    }
  }

  function whole(from: Index, sql: string): Index {
    for (const [ledger, error] of damage) if (usesTablesOf(ledger, sql)) throw error;
    return from;
  }

  function transact<T>(work: () => T): T {
    if (transacting || workspace.dryRun) return work();
    return locked(() => {
      if (index?.db.memory) close();
      level();
      transacting = true;
      try {
        return work();
      } finally {
        transacting = false;
      }
    });
  }

  /** The lock has been ours since the index was level, so the lines need not be read back. */
  function absorbOwn(ledger: AnyLedger, lines: Buffer[]): void {
    try {
      if (ledger.private) makeDatabasePrivate(indexFile);
      current().absorb(ledger, pathOf(ledger), lines);
      levelAt.set(ledger, stampOf(ledger));
    } catch {
      // They are committed, so this must not fail. The next use of the index rebuilds it, or names the trouble.
      close();
    }
  }

  function append({ file }: AnyLedger, ...events: object[]): void {
    // A feature may have added to the ledger that the caller knows.
    const ledger = ledgers.find((each) => each.file === file);
    if (!ledger) throw new TypeError(`No manifest declares the ledger ${file}.`);
    if (events.length === 0) return;
    transact(() => {
      const head = current().head(ledger);
      if (damage.has(ledger)) throw damage.get(ledger);
      const lines = encode(head, workspace.now(), events, workspace.redact);
      const bytes = lines.map((line) => Buffer.from(line));
      if (workspace.dryRun) {
        index = privateCopy(open, current());
        index.absorb(ledger, pathOf(ledger), bytes);
      } else {
        if (ledger.private) makePrivate(pathOf(ledger));
        appendLines(pathOf(ledger), head, lines);
        absorbOwn(ledger, bytes);
      }
    });
  }

  return {
    ...workspace,
    get: (sql, ...parameters) => query((from) => whole(from, sql).get(sql, ...parameters)),
    all: (sql, ...parameters) => query((from) => whole(from, sql).all(sql, ...parameters)),
    readable: {
      get: (sql, ...parameters) => query((from) => from.get(sql, ...parameters)),
      all: (sql, ...parameters) => query((from) => from.all(sql, ...parameters)),
    },
    damage: () => query(() => new Map([...damage].map(([{ file }, error]) => [file, error]))),
    transact,
    append,
    close,
  };
}

/** Damage that a rebuild cures: a corrupt page, or a table that is not there. */
const isUnusable = (error: unknown): boolean => isCorrupt(error) || codeOf(error) === 'SQLITE_ERROR';

const isOutOfRoom = (error: unknown): boolean => /^SQLITE_(FULL|IOERR|CANTOPEN)/.test(codeOf(error));

const isWritable = (file: string): boolean => allows(file, fs.constants.W_OK);

function privateCopy(open: OpenDatabase, index: Index): Index {
  if (index.db.memory) return index;
  const image = index.db.serialize();
  index.db.close();
  // Bytes 18 and 19 mark a file as using a write-ahead log, which a database in memory cannot do.
  return indexOver(open(image.fill(1, 18, 20)));
}
