// The embedded brain, copied while others may be writing to it.
import fs from 'node:fs';
import path from 'node:path';
import { fault } from '../../base/errors.ts';
import { type Database, loadSqlite } from '../../ledger/sqlite.ts';
import { makePrivateFolder } from './copy.ts';

async function withDatabase<T>(file: string, use: (db: Database) => T | Promise<T>): Promise<T> {
  const db = (await loadSqlite())(file, { fileMustExist: true });
  try {
    return await use(db);
  } finally {
    db.close();
  }
}

/** Copies it through SQLite's own backup, which keeps each page in its place. */
export async function copyBrain(from: string, to: string): Promise<void> {
  makePrivateFolder(path.dirname(to));
  await withDatabase(from, (source) => source.backup(to));
  fs.chmodSync(to, 0o600);
  await withDatabase(to, (copy) => {
    copy.pragma('journal_mode = DELETE');
    const verdict = copy.pragma('quick_check(1)', { simple: true });
    if (verdict !== 'ok') throw Object.assign(fault('it is damaged'), { code: 'SQLITE_CORRUPT' });
  });
}

const quote = (name: string): string => `"${name.replaceAll('"', '""')}"`;

function tablesOf(db: Database, type: 'table' | 'virtual'): string[] {
  const tables = db.pragma('main.table_list') as { name: string; type: string }[];
  return tables.flatMap((table) => (table.type === type && !table.name.startsWith('sqlite_') ? quote(table.name) : []));
}

/** Whether any text in it passes the test. Its bytes would not tell, since a long text is spread over pages. */
export function brainHolds(file: string, test: (text: string) => boolean): Promise<boolean> {
  return withDatabase(file, (db) => {
    for (const table of tablesOf(db, 'table')) {
      for (const row of db.prepare<[], unknown[]>(`SELECT * FROM ${table}`).raw().iterate()) {
        if (test(row.filter((value) => typeof value === 'string').join('\n'))) return true;
      }
    }
    return false;
  });
}

/** Clears a copy of deleted text, which lingers in its free pages and in the full-text index. */
export function dropDeletedText(file: string): Promise<void> {
  return withDatabase(file, (db) => {
    for (const table of tablesOf(db, 'virtual')) db.exec(`INSERT INTO ${table} (${table}) VALUES ('rebuild')`);
    db.exec('VACUUM');
  });
}
