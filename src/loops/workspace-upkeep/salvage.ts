// What can be kept of a damaged ledger: every line that can be read, in the order found, on a chain that holds again.
import { Problem, refusal } from '../../store/errors.ts';
import { readRange, sizeOf } from '../../store/files.ts';
import { isNewerFormat, NO_PREVIOUS, parseLine, sha256 } from '../../store/ledger.ts';
import type { Flaw } from '../../store/ledger-chain.ts';
import {
  type Archive,
  archivesOnDisk,
  layoutOf,
  linesOf,
  readBlocks,
  unpackArchive,
  wholeLength,
} from '../../store/ledger-file.ts';
import { type AnyLedger, createTables, indexOver } from '../../store/ledger-index.ts';
import { INDEXED_LEDGERS } from '../../store/ledgers/indexed.ts';
import { CHECKPOINTS, checkpointOn } from '../../store/proofs/checkpoints.ts';
import type { OpenDatabase } from '../../store/sqlite.ts';
import { tryJson } from '../../store/text.ts';
import { statePath } from '../../store/workspace.ts';

const LINE_END = Buffer.from('\n');

/** `firstDropped` may be a line on a sound chain, which `verify` passes and no command can read. */
export type Salvage = { unchanged: number; rechained: number; dropped: number; firstDropped?: Flaw };

/** The archives that count. Those that readers pass over count too, unless they only repeat the ledger's own file. */
function archivesOf(file: string): Archive[] {
  const [all, counted] = [archivesOnDisk(file), layoutOf(file).archives];
  const next = all[counted.length];
  const bytes = next && unpackArchive(next);
  if (!bytes || typeof bytes === 'string') return counted;
  const own = new Set(linesOf(readRange(file, 0, 1 << 20)).map(sha256));
  return linesOf(bytes).some((line) => own.has(sha256(line))) ? counted : all;
}

/** Batches of lines, and for an archive that cannot be unpacked the number that it had. */
function* remainsOf(file: string): Generator<Buffer[] | number> {
  for (const archive of archivesOf(file)) {
    const bytes = unpackArchive(archive);
    if (typeof bytes === 'string') yield archive.last - archive.first + 1;
    else yield linesOf(bytes.subarray(-1).equals(LINE_END) ? bytes : Buffer.concat([bytes, LINE_END]));
  }
  for (const block of readBlocks(file, layoutOf(file).base)) yield linesOf(block);
  const end = wholeLength(file);
  const tail = end < sizeOf(file) ? readRange(file, end, sizeOf(file) - end) : undefined;
  // A line that was torn by a crash was never acknowledged, and is no loss.
  if (tail && typeof parseLine(tail.toString('utf8')) !== 'string') yield [tail];
}

/** Says of each line in turn why its readers would refuse it, by giving it to an index of its own. */
function openJudge(open: OpenDatabase, name: string): { objection(line: Buffer): string | undefined; close(): void } {
  const ledger: AnyLedger | undefined = INDEXED_LEDGERS.find(({ file }) => file === name);
  // The empty name is a temporary file, since a long history would not fit in memory.
  const db = open('');
  createTables(db, INDEXED_LEDGERS);
  db.exec('BEGIN');
  const index = indexOver(db);
  return {
    objection(line) {
      const found = name === CHECKPOINTS ? checkpointOn(line.toString('utf8')) : undefined;
      if (typeof found === 'string') return found;
      try {
        if (ledger) index.absorb(ledger, name, [line]);
        return undefined;
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        return 'this line lacks what its type needs';
      }
    },
    close: () => db.close(),
  };
}

/** Yields the mended ledger a block at a time, and counts into `tally` as it goes. */
export function* salvage(open: OpenDatabase, home: string, name: string, tally: Salvage): Generator<Buffer> {
  const file = statePath({ home }, name);
  const judge = openJudge(open, name);
  let prev = NO_PREVIOUS;
  const drop = (lines: number, cause: string): [] => {
    tally.firstDropped ??= { line: tally.unchanged + tally.rechained + 1, cause };
    tally.dropped += lines;
    return [];
  };

  function mend(bytes: Buffer): Buffer[] {
    const text = bytes.toString('utf8');
    const line = parseLine(text);
    if (typeof line === 'string' && isNewerFormat(tryJson(text)))
      throw refusal(`Nothing was repaired: a line of ${file} ${line}.`);
    if (typeof line === 'string') return drop(1, `this line ${line}`);
    const seq = tally.unchanged + tally.rechained + 1;
    const fits = line.seq === seq && line.prev === prev;
    const mended = fits ? bytes : Buffer.from(JSON.stringify({ ...line, seq, prev }));
    const objection = judge.objection(mended);
    if (objection) return drop(1, objection);
    tally[fits ? 'unchanged' : 'rechained'] += 1;
    prev = sha256(mended);
    return [mended, LINE_END];
  }

  try {
    for (const batch of remainsOf(file)) {
      yield Buffer.concat(
        typeof batch === 'number' ? drop(batch, 'its archive cannot be unpacked') : batch.flatMap(mend),
      );
    }
  } finally {
    judge.close();
  }
}
