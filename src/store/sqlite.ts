import { createRequire } from 'node:module';
import type BetterSqlite3 from 'better-sqlite3';
import { codeOf, fault, messageOf } from './errors.ts';

export type Database = BetterSqlite3.Database;
export type OpenDatabase = (source: string | Buffer, options?: BetterSqlite3.Options) => Database;

export const WAIT_MS = 60_000;

/** Loads SQLite. It is a native module, so a Node upgrade can break it, and that must not look like a crash. */
export async function loadSqlite(): Promise<OpenDatabase> {
  const unusable = (error: unknown): Error =>
    fault(`SQLite will not load: ${messageOf(error)}\nAfter a Node upgrade, install loopkeeper again to rebuild it.`);
  try {
    // Not `import()`: starting the ES module loader would cost the gate a third of its time.
    const Sqlite: typeof BetterSqlite3 = createRequire(import.meta.url)('better-sqlite3');
    return (source, options) => {
      try {
        return new Sqlite(source, { timeout: WAIT_MS, ...options });
      } catch (error) {
        // The binding itself loads on first use.
        throw codeOf(error).startsWith('SQLITE_') ? error : unusable(error);
      }
    };
  } catch (error) {
    throw unusable(error);
  }
}

export const isCorrupt = (error: unknown): boolean => /^SQLITE_(CORRUPT|NOTADB)/.test(codeOf(error));
