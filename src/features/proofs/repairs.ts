// state/repairs.jsonl: each time that a damaged ledger was mended, what was wrong and where the evidence is.

import { type Home, statePath } from '../../config/workspace.ts';
import { type Line, parseLine, readLines } from '../../ledger/lines.ts';
import { REPAIRS } from './manifest.ts';

export type Repaired = {
  type: 'ledger.repaired';
  ledger: string;
  /** The first bad line, and what was wrong with it. */
  line: number;
  cause: string;
  /** Lines that stand as they were, that were given a new `seq` or `prev`, and that could not be kept. */
  unchanged: number;
  rechained: number;
  dropped: number;
  /** A folder, relative to the workspace, and the hash of each file in it. */
  keptIn: string;
  kept: Record<string, string>;
  why?: string;
};

export function repairsOn(workspace: Home): Line<Repaired>[] {
  return [...readLines(statePath(workspace, REPAIRS), 0)].flat().flatMap((bytes) => {
    const line = parseLine(bytes.toString('utf8')).value;
    return line?.type === 'ledger.repaired' ? (line as Line<Repaired>) : [];
  });
}
