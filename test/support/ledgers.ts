// Ways to harm a ledger, and what `verify` then says.
import path from 'node:path';
import { sha256 } from '../../src/base/text.ts';
import { verifyWorkspace } from '../../src/features/proofs/verify.ts';
import { NO_PREVIOUS } from '../../src/ledger/lines.ts';
import { features } from './features.ts';

export const RUNS = 'state/runs.jsonl';

export function alter(box, change, file = RUNS) {
  const lines = change(box.read(file).split('\n').slice(0, -1));
  box.write(file, lines.map((line) => `${line}\n`).join(''));
}

/** The same lines on a chain that holds, as a careful forger would leave them. */
export function rechained(lines) {
  let prev = NO_PREVIOUS;
  return lines.map((text, i) => {
    const line = JSON.stringify({ ...JSON.parse(text), seq: i + 1, prev });
    prev = sha256(line);
    return line;
  });
}

export const edited = (lines, i) => lines.with(i, lines[i].replace('"job":"a"', '"job":"z"'));

/** Each with the first line that can be known to be bad, in a sealed ledger of five runs of the job `a`. */
export const HARMS = [
  ['an edit', (lines) => edited(lines, 1), 3],
  ['an edit of the last line', (lines) => edited(lines, 4), 5],
  ['a removal', (lines) => lines.toSpliced(1, 1), 2],
  ['a reordering', ([a, b, c, ...rest]) => [a, c, b, ...rest], 2],
  ['a cut tail', (lines) => lines.slice(0, 3), 4],
  ['an emptied file', () => [], 1],
  ['a wholly rewritten chain', (lines) => rechained(edited(lines, 0)), 5],
];

/** `runs.jsonl:3` for each ledger that fails. */
export async function flaws(home, kept) {
  const ledgers = await verifyWorkspace({ home, features }, kept);
  return ledgers.flatMap(({ file, problem }) => (problem ? `${path.basename(file)}:${problem.line}` : []));
}
