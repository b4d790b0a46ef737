// The embedded brain, copied while others may be writing to it.
import fs from 'node:fs';
import { type Database, loadSqlite } from '../../store/sqlite.ts';
import { type Masker, masksAdded } from './mask.ts';

/** Copies it through SQLite's own backup, masks the copy, and says in how many places. */
export async function copyBrain(from: string, to: string, { mask }: Masker): Promise<number> {
  const open = await loadSqlite();
  const source = open(from, { fileMustExist: true });
  try {
    await source.backup(to);
  } finally {
    source.close();
  }
  fs.chmodSync(to, 0o600);
  const copy = open(to);
  try {
    copy.pragma('journal_mode = DELETE');
    const masked = copy.transaction(maskTables)(copy, mask);
    // Free pages still hold the text that was masked here, or deleted earlier.
    copy.exec('VACUUM');
    return masked;
  } finally {
    copy.close();
  }
}

const quote = (name: string): string => `"${name.replaceAll('"', '""')}"`;

function maskTables(db: Database, mask: Masker['mask']): number {
  let masked = 0;
  db.function('masked', (text) => mask(String(text)));
  db.function('mask', (text) => {
    const safe = mask(String(text));
    masked += masksAdded(String(text), safe);
    return safe;
  });
  const tables = db.pragma('main.table_list') as { name: string; type: string }[];
  const own = (type: string): string[] =>
    tables.filter((table) => table.type === type && !table.name.startsWith('sqlite_')).map(({ name }) => quote(name));
  for (const table of own('table')) {
    for (const { name } of db.pragma(`table_info(${table})`) as { name: string }[]) {
      const column = quote(name);
      db.exec(`UPDATE OR REPLACE ${table} SET ${column} = mask(${column})
               WHERE typeof(${column}) = 'text' AND masked(${column}) != ${column}`);
    }
  }
  // A full-text index keeps the words of text that is gone until it is rebuilt.
  for (const table of own('virtual')) db.exec(`INSERT INTO ${table} (${table}) VALUES ('rebuild')`);
  return masked;
}
