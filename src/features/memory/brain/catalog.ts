// What has been taken into a brain. It is kept for each brain apart, so that a change of brain fills the new one.
import type { Database } from '../../../ledger/sqlite.ts';
import type { Brain, PageKind } from './brain.ts';

export const CATALOG_SCHEMA = `
  CREATE TABLE IF NOT EXISTS catalog (
    brain TEXT, name TEXT, kind TEXT NOT NULL, date TEXT NOT NULL, stamp TEXT NOT NULL, hash TEXT NOT NULL,
    state TEXT NOT NULL, lines TEXT NOT NULL, PRIMARY KEY (brain, name));
  CREATE TABLE IF NOT EXISTS checkpoints (brain TEXT PRIMARY KEY, json TEXT NOT NULL);`;

export type CatalogPage = {
  name: string;
  kind: PageKind;
  /** The day that the file is about, or else the day of its last change. */
  date: string;
  /** The file's size and times. While they stay the same it is not read again. */
  stamp: string;
  hash: string;
  /** Only a `held` file has a page. The others are remembered so that they are not taken in again. */
  state: 'held' | 'empty' | 'pruned';
};

/** `lines` are the fingerprints by which the next reading tells what was added. */
export type FullEntry = CatalogPage & { lines: string };

export type PageCatalog = ReturnType<typeof catalogIn>;

export function catalogIn(db: Database, brain: Brain['name']) {
  const linesOf = db.prepare('SELECT lines FROM catalog WHERE brain = ? AND name = ?').pluck();
  return {
    entries: () =>
      db
        .prepare('SELECT name, kind, date, stamp, hash, state FROM catalog WHERE brain = ?')
        .all(brain) as CatalogPage[],

    linesOf: (name: string) => (linesOf.get(brain, name) as string | undefined) ?? '',

    /** What the last digest left for the next. */
    checkpoint(): unknown {
      const json = db.prepare('SELECT json FROM checkpoints WHERE brain = ?').pluck().get(brain);
      return typeof json === 'string' ? JSON.parse(json) : undefined;
    },

    /** One transaction, so that a file never counts as seen unless the digest that told of it counts as written. */
    commit: db.transaction((entries: readonly FullEntry[], gone: readonly string[], checkpoint: object): void => {
      const put = db.prepare('REPLACE INTO catalog VALUES (?, @name, @kind, @date, @stamp, @hash, @state, @lines)');
      const forget = db.prepare('DELETE FROM catalog WHERE brain = ? AND name = ?');
      for (const entry of entries) put.run(brain, entry);
      for (const name of gone) forget.run(brain, name);
      db.prepare('REPLACE INTO checkpoints VALUES (?, ?)').run(brain, JSON.stringify(checkpoint));
    }),

    markPruned(names: readonly string[]): void {
      const sql = "UPDATE catalog SET state = 'pruned' WHERE brain = ? AND name IN (SELECT value FROM json_each(?))";
      db.prepare(sql).run(brain, JSON.stringify(names));
    },
  };
}
