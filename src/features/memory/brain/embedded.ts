// The brain that needs nothing installed: SQLite's full-text search, in state/brain.db.
import { sha256 } from '../../../base/text.ts';
import type { Database } from '../../../ledger/sqlite.ts';
import { type Brain, type BrainPage, EXCERPT_LENGTH, type Hit } from './brain.ts';
import { examinePages, linksIn } from './embedded-doctor.ts';

/** `text` comes last, so that the doctor reads the other columns without paging through it. */
export const EMBEDDED_SCHEMA = `
  CREATE TABLE IF NOT EXISTS pages (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, bytes INTEGER NOT NULL, gist TEXT,
    links TEXT NOT NULL, text TEXT NOT NULL);
  CREATE VIRTUAL TABLE IF NOT EXISTS search USING fts5 (
    name, text, content = pages, content_rowid = id, tokenize = 'porter unicode61 remove_diacritics 2');
  CREATE TRIGGER IF NOT EXISTS page_added AFTER INSERT ON pages BEGIN
    INSERT INTO search (rowid, name, text) VALUES (new.id, new.name, new.text);
  END;
  CREATE TRIGGER IF NOT EXISTS page_removed AFTER DELETE ON pages BEGIN
    INSERT INTO search (search, rowid, name, text) VALUES ('delete', old.id, old.name, old.text);
  END;`;

/** Two notes that say only "Nothing today." are not worth merging. */
const SHORTEST_DUPLICATE = 30;

/** The same for two notes that differ only in front matter, title, case and spacing. */
function gistOf(text: string): string | null {
  const body = text.replace(/^---\n.*?\n---\n/s, '').replace(/^\s*# .*/, '');
  const words = body.toLowerCase().replace(/\s+/g, ' ').trim();
  return words.length < SHORTEST_DUPLICATE ? null : sha256(words).slice(0, 16);
}

export function embeddedBrain(db: Database): Brain {
  const insert = db.prepare('INSERT INTO pages (name, kind, bytes, gist, links, text) VALUES (?, ?, ?, ?, ?, ?)');
  const drop = db.prepare('DELETE FROM pages WHERE name IN (SELECT value FROM json_each(?))');

  function add({ name, kind, text }: BrainPage): void {
    // Logs of events and chat are long and repetitive by nature, and nobody would mend their links.
    const isLog = kind === 'events' || kind === 'chat';
    const links = JSON.stringify(isLog ? [] : linksIn(text));
    insert.run(name, kind, Buffer.byteLength(text), isLog ? null : gistOf(text), links, text);
  }

  return {
    name: 'embedded',

    async put(pages) {
      db.transaction(() => {
        drop.run(JSON.stringify(pages.map(({ name }) => name)));
        for (const page of pages) add(page);
      }).immediate();
      return new Map();
    },

    async remove(names) {
      drop.run(JSON.stringify(names));
    },

    // FTS5 merges its index as it goes, and nobody else writes here.
    consolidate: async () => {},
    writtenByOthers: async () => [],

    search: async (query, most) => searchPages(db, query, most),

    async statistics() {
      const sql =
        'SELECT count(*) AS pages, total(json_array_length(links)) AS links, total(bytes) AS bytes FROM pages';
      return db.prepare(sql).get() as Record<string, number>;
    },

    examine: async (files) => examinePages(db, files),
  };
}

/** A query's words and "quoted phrases". Nothing in it is an operator, so no query is a syntax error. */
function termsOf(query: string): string[] {
  const terms = [...query.matchAll(/"([^"]+)"|[^\s"]+/g)].map(([word, phrase]) => phrase ?? word);
  return terms.filter((term) => /[\p{L}\p{N}]/u.test(term));
}

function matching(db: Database, terms: readonly string[], operator: 'AND' | 'OR', most: number): Hit[] {
  const sql = `SELECT name AS page, snippet(search, 1, '', '', '…', 32) AS excerpt FROM search
               WHERE search MATCH ? ORDER BY bm25(search, 3, 1), name DESC LIMIT ?`;
  return db.prepare(sql).all(terms.map((term) => `"${term}"`).join(` ${operator} `), most) as Hit[];
}

/** Finds what the tokenizer cannot: part of an id, or a word in a script that is written without spaces. */
function containing(db: Database, terms: readonly string[], most: number): Hit[] {
  const sql = `SELECT name AS page, substr(text, max(1, instr(lower(text), lower(?)) - 60), ${EXCERPT_LENGTH}) AS excerpt
               FROM pages WHERE NOT EXISTS (SELECT 1 FROM json_each(?) WHERE NOT instr(lower(text), lower(value)))
               ORDER BY name DESC LIMIT ?`;
  return db.prepare(sql).all(terms[0], JSON.stringify(terms), most) as Hit[];
}

/** The pages that have every term as a word, or failing that as part of one, or failing that any of the terms. */
function searchPages(db: Database, query: string, most: number): Hit[] {
  const terms = termsOf(query);
  if (terms.length === 0) return [];
  const whole = matching(db, terms, 'AND', most);
  if (whole.length > 0) return whole;
  const inside = containing(db, terms, most);
  return inside.length > 0 ? inside : matching(db, terms, 'OR', most);
}
