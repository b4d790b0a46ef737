import fs from 'node:fs';
import { usageError } from './errors.ts';
import { ifPresent, readText, sizeOf } from './files.ts';
import { alteredFile, type Head, NO_PREVIOUS, parseLine, readLines, sha256, stillHolds } from './ledger.ts';
import { type Database, loadSqlite } from './sqlite.ts';
import { statePath } from './workspace.ts';

export type Verification = {
  file: string;
  lines: number;
  /** The hash of the last line. A copy kept elsewhere shows later that these lines were not changed. */
  head: string;
  /** Bytes after the last newline: a write under way, or one that a crash cut short. */
  torn: boolean;
  problem?: { line: number; cause: string };
};

/** Walks a ledger's chain. `seen` is where the index last saw it end, which the chain alone cannot vouch for. */
export function verifyLedger(file: string, seen?: Head): Verification {
  const size = sizeOf(file);
  let [lines, offset, head] = [0, 0, NO_PREVIOUS];
  const broken = (line: number, cause: string): Verification => ({
    file,
    lines,
    head,
    torn: false,
    problem: { line, cause },
  });

  for (const batch of readLines(file, 0)) {
    for (const bytes of batch) {
      const number = lines + 1;
      const line = parseLine(bytes.toString('utf8'));
      if (typeof line === 'string') return broken(number, `this line ${line}`);
      if (line.seq !== number) return broken(number, `seq is ${line.seq}: lines were removed, added or reordered here`);
      if (line.prev !== head) {
        const cause = `this line's prev is not the hash of line ${lines}, so one of the two was changed`;
        return broken(number, lines === 0 ? "the first line's prev is not 64 zeros" : cause);
      }
      [lines, offset, head] = [number, offset + bytes.length + 1, sha256(bytes)];
    }
  }
  if (seen && !stillHolds(file, seen)) {
    return seen.lines > lines
      ? broken(lines + 1, `the ledger had ${seen.lines} lines when it was last read, and now ends before this one`)
      : broken(seen.lines, 'this line is not what it was when it was last read');
  }
  const lost = parseLine(readText(alteredFile(file))?.split('\n', 1)[0] ?? '');
  if (typeof lost !== 'string') {
    const cause = `the ledger was cut or edited at or before this line, which is kept in ${alteredFile(file)}. Delete that file once you know why`;
    return broken(lost.seq, cause);
  }
  return { file, lines, head, torn: offset < size };
}

/** Checks every ledger of a workspace. It needs no config, takes no lock and changes nothing. */
export async function verifyWorkspace(home: string): Promise<Verification[]> {
  if (!fs.existsSync(home)) throw usageError(`There is no workspace at ${home}.`);
  const seen = await headsInIndex(statePath({ home }, 'loop.db'));
  const onDisk = (ifPresent(() => fs.readdirSync(statePath({ home }))) ?? []).flatMap(
    (name) => /^.+\.jsonl(?=$|\.altered$)/.exec(name) ?? [],
  );
  return [...new Set([...onDisk, ...seen.keys()])]
    .sort()
    .map((name) => verifyLedger(statePath({ home }, name), seen.get(name)));
}

/** Where the index last saw each ledger end. An index that cannot be read vouches for nothing. */
async function headsInIndex(file: string): Promise<Map<string, Head>> {
  let db: Database | undefined;
  try {
    db = (await loadSqlite())(file, { fileMustExist: true });
    const rows = db.prepare('SELECT * FROM heads').all() as (Head & { file: string })[];
    return new Map(rows.map((head) => [head.file, head]));
  } catch {
    return new Map();
  } finally {
    db?.close();
  }
}
