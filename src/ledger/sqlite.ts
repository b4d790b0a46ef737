import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import BetterSqlite3 from 'better-sqlite3';
import { version } from 'better-sqlite3/package.json';
import { codeOf, fault, messageOf } from '../base/errors.ts';
import { once } from '../base/memo.ts';
import { packagedFile } from '../base/own-program.ts';
import { makeFile } from '../base/permissions.ts';
import { oneLine, shellWord } from '../base/text.ts';

export type Database = BetterSqlite3.Database;
export type OpenDatabase = (source: string | Buffer, options?: BetterSqlite3.Options) => Database;

export const WAIT_MS = 60_000;

/**
 * Loading the package's dozen files and letting it search for its binding costs the gate a sixth of its time. So its
 * JavaScript is bundled, and is handed the installed binding when that is of the same version.
 */
const installed = once((): { Sqlite: typeof BetterSqlite3; nativeBinding?: string } => {
  // Not `import()`: starting the ES module loader would cost twice as much again.
  const require = createRequire(import.meta.url);
  const folders = (require.resolve.paths('better-sqlite3') ?? []).map((folder) => `${folder}/better-sqlite3`);
  const folder = folders.find((each) => fs.existsSync(each));
  const binding = `${folder}/build/Release/better_sqlite3.node`;
  if (!fs.existsSync(binding) || JSON.parse(fs.readFileSync(`${folder}/package.json`, 'utf8')).version !== version) {
    return { Sqlite: require('better-sqlite3') };
  }
  // The package takes a loaded binding too, though its types name only a path.
  const addon = { exports: {} as string };
  process.dlopen(addon, binding);
  return { Sqlite: BetterSqlite3, nativeBinding: addon.exports };
});

function unusable(error: unknown): Error {
  const root = packagedFile();
  // Its own folder and this very Node, since neither may be what the operator's shell would find.
  const project = root.replace(/\/node_modules\/[^/]+$/, (inner) =>
    fs.existsSync(`${root}/node_modules/better-sqlite3`) ? inner : '',
  );
  const mend = `cd ${shellWord(project)} && PATH=${shellWord(path.dirname(process.execPath))}:"$PATH" npm rebuild better-sqlite3`;
  return fault(`SQLite will not load: ${oneLine(messageOf(error), 300)}\nAfter a Node upgrade, this mends it: ${mend}`);
}

/** SQLite is a native module, so a Node upgrade can break it. That is told on first use, as any fault of the record is. */
export async function loadSqlite(): Promise<OpenDatabase> {
  try {
    const { Sqlite, ...binding } = installed();
    return (source, options) => {
      // SQLite would go by the umask. The files that it adds beside a database get that one's mode.
      const isToBeMade =
        typeof source === 'string' && path.isAbsolute(source) && !options?.readonly && !options?.fileMustExist;
      if (isToBeMade) makeFile(source);
      try {
        return new Sqlite(source, { timeout: WAIT_MS, ...binding, ...options });
      } catch (error) {
        // Left to itself, the package loads its binding on first use.
        throw codeOf(error).startsWith('SQLITE_') ? error : unusable(error);
      }
    };
  } catch (error) {
    return () => {
      throw unusable(error);
    };
  }
}

export const isCorrupt = (error: unknown): boolean => /^SQLITE_(CORRUPT|NOTADB)/.test(codeOf(error));
