// What can be kept of a damaged ledger: every line that can be read, in the order found, on a chain that holds again.
import { Problem, refusal } from '../../base/errors.ts';
import { sha256, tryJson } from '../../base/text.ts';
import { statePath, type Workspace } from '../../config/workspace.ts';
import type { ChainFlaw } from '../../ledger/chain.ts';
import { isNewerFormat, NO_PREVIOUS, parseLine } from '../../ledger/lines.ts';
import type { OpenDatabase } from '../../ledger/sqlite.ts';
import { type AnyLedger, createTables, indexOver } from '../../ledger/tables.ts';
import { checkpointOn } from '../proofs/checkpoints.ts';
import { CHECKPOINTS } from '../proofs/manifest.ts';
import { LINE_END, remainsOf } from './remains.ts';

/** `firstDropped` may be a line on a sound chain, which `verify` passes and no command can read. */
export type Salvage = { unchanged: number; rechained: number; dropped: number; firstDropped?: ChainFlaw };

type Judge = {
  /** A line's `seq` and `prev` are its own, so the same bytes again are a copy, and not a second event. */
  isCopy(seq: number, line: Buffer): boolean;
  objection(line: Buffer): string | undefined;
  close(): void;
};

/** Says of each line in turn why its readers would refuse it, by giving it to an index of its own. */
function openJudge(open: OpenDatabase, ledgers: readonly AnyLedger[], name: string): Judge {
  const ledger = ledgers.find(({ file }) => file === name);
  // The empty name is a temporary file, since a long history would not fit in memory.
  const db = open('');
  // Each line has a savepoint of its own, which would otherwise be written out.
  db.pragma('journal_mode = MEMORY');
  createTables(db, ledgers);
  db.exec('CREATE TABLE salvaged (seq, hash, PRIMARY KEY (seq, hash)) WITHOUT ROWID; BEGIN');
  const [index, remember] = [indexOver(db), db.prepare('INSERT OR IGNORE INTO salvaged VALUES (?, ?)')];
  return {
    isCopy: (seq, line) => remember.run(seq, sha256(line)).changes === 0,
    objection(line) {
      const flaw = name === CHECKPOINTS && checkpointOn(line.toString('utf8')).problem;
      if (flaw) return flaw;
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
export function* salvage(open: OpenDatabase, workspace: Workspace, name: string, tally: Salvage): Generator<Buffer> {
  const file = statePath(workspace, name);
  const judge = openJudge(open, workspace.features.ledgers, name);
  let prev = NO_PREVIOUS;
  const drop = (lines: number, cause: string): [] => {
    tally.firstDropped ??= { line: tally.unchanged + tally.rechained + 1, cause };
    tally.dropped += lines;
    return [];
  };

  function mend(bytes: Buffer): Buffer[] {
    const text = bytes.toString('utf8');
    const { value: line, problem } = parseLine(text);
    if (!line && isNewerFormat(tryJson(text))) throw refusal(`Nothing was repaired: a line of ${file} ${problem}.`);
    if (!line) return drop(1, `this line ${problem}`);
    if (judge.isCopy(line.seq, bytes)) return [];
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
    for (const { lines, lost } of remainsOf(file)) {
      yield Buffer.concat(lines.flatMap(mend));
      if (lost) drop(lost, 'its archive cannot be unpacked');
    }
  } finally {
    judge.close();
  }
}
