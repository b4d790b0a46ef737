import type { Database } from '../../../ledger/sqlite.ts';
import { EXCERPT_LENGTH, type Hit } from './brain.ts';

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
export function searchPages(db: Database, query: string, most: number): Hit[] {
  const terms = termsOf(query);
  if (terms.length === 0) return [];
  const whole = matching(db, terms, 'AND', most);
  if (whole.length > 0) return whole;
  const inside = containing(db, terms, most);
  return inside.length > 0 ? inside : matching(db, terms, 'OR', most);
}
