// The SQLite index: a disposable view of the ledgers, written only by catching up with them.

import fs from 'node:fs';
import type BetterSqlite3 from 'better-sqlite3';
import { codeOf, messageOf, Problem } from '../base/errors.ts';
import { once } from '../base/memo.ts';
import { BAD_ARCHIVE, layoutOf } from './file.ts';
import { advance, damaged, type Head, type Line, readLines, START } from './lines.ts';
import type { Database } from './sqlite.ts';

export type Parameter = string | number | null;

export type Queries = {
  get<Row>(sql: string, ...parameters: Parameter[]): Row | undefined;
  all<Row>(sql: string, ...parameters: Parameter[]): Row[];
};

export type Tables = Queries & { run(sql: string, ...parameters: Parameter[]): number };

/** One ledger: its file under state/, its tables, and what each line does to them. */
export type Ledger<E extends { type: string }> = {
  file: string;
  schema: string;
  /** Only its owner may read it, and so the index too. */
  private?: true;
  project(tables: Tables, line: Line<E>): void;
  /** Where its tables name a job, each as `table WHERE … ?`. A ledger that has any takes `job.renamed` lines. */
  jobRows?: string[];
  /** A line that a repair ends it with, where the loss of others has to be known. */
  afterRepair?: { type: string };
  /** An id as its lines spell it, where it may be typed otherwise. */
  idAsWritten?(index: Queries, typed: string): string | undefined;
};

export type AnyLedger = Ledger<{ type: string }>;

export type Index = Queries & {
  db: Database;
  head(ledger: AnyLedger): Head;
  /** Takes in the next lines of a ledger, all or none. */
  absorb(ledger: AnyLedger, path: string, batch: Buffer[]): void;
};

/** Two declarations of one file as one ledger. Each sees every line. */
export const joinLedgers = (first: AnyLedger, second: AnyLedger): AnyLedger => ({
  ...second,
  ...first,
  jobRows: [...(first.jobRows ?? []), ...(second.jobRows ?? [])],
  schema: `${first.schema}\n${second.schema}`,
  project(tables, line) {
    first.project(tables, line);
    second.project(tables, line);
  },
});

/** Raise this when a projection changes and no table does. */
const INDEX_VERSION = 10;

const schemaOf = (ledgers: readonly AnyLedger[]): string => ledgers.map(({ schema }) => schema).join('\n');

/** An index of another version, or with other tables, is rebuilt. */
export const isCurrent = (db: Database, ledgers: readonly AnyLedger[]): boolean =>
  db.pragma('user_version', { simple: true }) === INDEX_VERSION &&
  db.prepare('SELECT 1 FROM made_from WHERE schema = ?').get(schemaOf(ledgers)) !== undefined;

export function usesTablesOf({ schema }: AnyLedger, sql: string): boolean {
  const names = [...schema.matchAll(/CREATE (?:VIRTUAL )?(?:TABLE|VIEW) (\w+)/g)].map(([, name]) => name);
  return new RegExp(String.raw`(?:FROM|JOIN|,)\s+(?:${names.join('|')})\b`).test(sql);
}

export function removeIndex(file: string): void {
  for (const suffix of ['-wal', '-shm', '']) fs.rmSync(file + suffix, { force: true });
}

export function createTables(db: Database, ledgers: readonly AnyLedger[]): void {
  db.exec(`
    BEGIN;
    CREATE TABLE heads (file TEXT PRIMARY KEY, offset INTEGER, lines INTEGER, seq INTEGER, text TEXT) WITHOUT ROWID;
    CREATE TABLE made_from (schema TEXT);
    ${schemaOf(ledgers)}
    PRAGMA user_version = ${INDEX_VERSION};`);
  db.prepare('INSERT INTO made_from VALUES (?)').run(schemaOf(ledgers));
  db.exec('COMMIT');
}

export function indexOver(db: Database): Index {
  const statements = new Map<string, BetterSqlite3.Statement>();
  const prepare = (sql: string): BetterSqlite3.Statement => {
    // SQLite plans a statement again each time that a bare LIMIT is bound, which doubles the cost of a short query.
    const statement = statements.get(sql) ?? db.prepare(sql.replaceAll('LIMIT ?', 'LIMIT +?'));
    statements.set(sql, statement);
    return statement;
  };
  const tables: Tables = {
    get: <Row>(sql: string, ...parameters: Parameter[]) => prepare(sql).get(...parameters) as Row | undefined,
    all: <Row>(sql: string, ...parameters: Parameter[]) => prepare(sql).all(...parameters) as Row[],
    run: (sql, ...parameters) => prepare(sql).run(...parameters).changes,
  };
  const head = ({ file }: AnyLedger): Head =>
    tables.get<Head>('SELECT offset, lines, seq, text FROM heads WHERE file = ?', file) ?? START;

  function absorb(ledger: AnyLedger, path: string, batch: Buffer[]): void {
    const before = head(ledger);
    let number = before.lines;
    const { offset, lines, seq, text } = advance(path, before, batch, (line) => {
      number += 1;
      try {
        ledger.project(tables, line);
      } catch (error) {
        if (error instanceof Problem || /^SQLITE_(?!CONSTRAINT|MISMATCH)/.test(codeOf(error))) throw error;
        throw damaged(path, number, `is not a whole ${line.type} (${messageOf(error)})`);
      }
    });
    tables.run('REPLACE INTO heads VALUES (?, ?, ?, ?, ?)', ledger.file, offset, lines, seq, text);
  }

  const transaction = once(() => db.transaction(absorb));
  return {
    db,
    get: tables.get,
    all: tables.all,
    head,
    absorb: (ledger, path, batch) => transaction().immediate(ledger, path, batch),
  };
}

/** Takes in all of a ledger that can be read, and counts the lines that cannot. */
export function absorbReadable(index: Index, ledger: AnyLedger, path: string): number {
  function absorb(batch: Buffer[]): number {
    try {
      index.absorb(ledger, path, batch);
      return 0;
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      const half = batch.length >> 1;
      return half === 0 ? 1 : absorb(batch.slice(0, half)) + absorb(batch.slice(half));
    }
  }

  let [unread, from] = [0, 0];
  for (const { first, last, bytes } of layoutOf(path).archives) {
    try {
      // An archive comes as one batch.
      const [batch = []] = readLines(path, from);
      unread += absorb(batch);
    } catch (error) {
      if (codeOf(error) !== BAD_ARCHIVE) throw error;
      unread += last - first + 1;
    }
    from += bytes;
  }
  for (const batch of readLines(path, from)) unread += absorb(batch);
  return unread;
}

/** The rows of a query that selects one column, which holds JSON. */
export function jsonRows<T>(index: Queries, sql: string, ...parameters: Parameter[]): T[] {
  return index.all<Record<string, string>>(sql, ...parameters).map((row) => JSON.parse(Object.values(row)[0] ?? ''));
}

/** The one number that a query selects. Undefined for no row, and for the NULL that `max` gives of none. */
export function numberFrom(index: Queries, sql: string, ...parameters: Parameter[]): number | undefined {
  return Object.values(index.get<Record<string, number | null>>(sql, ...parameters) ?? {})[0] ?? undefined;
}
