// state/checkpoints.jsonl: every checkpoint that was signed, in the one ledger that is in no tree. And the repairs.
import { type Result, refusal } from '../../base/errors.ts';
import { isRecord, tryJson } from '../../base/text.ts';
import { type Home, statePath } from '../../config/workspace.ts';
import { type Line, lastLine, parseLine, readLines } from '../../ledger/lines.ts';
import { type Checkpoint, checkpointSchema, isSigned } from './checkpoint.ts';
import { CHECKPOINTS, REPAIRS } from './manifest.ts';

export const CHECKPOINT_SIGNED = 'checkpoint.signed';

/** The checkpoint on a line of that ledger. */
export function checkpointOn(text: string): Result<Checkpoint> {
  const line = tryJson(text);
  const { data } = checkpointSchema.safeParse(isRecord(line) ? line.checkpoint : undefined);
  if (!data) return { problem: 'this line is not a whole checkpoint' };
  return isSigned(data) ? { value: data } : { problem: 'this checkpoint was changed after it was signed' };
}

export function lastOnRecord(workspace: Home): Result<Checkpoint | undefined> {
  const last = lastLine(statePath(workspace, CHECKPOINTS));
  return last ? checkpointOn(last.text) : { value: undefined };
}

export function latestCheckpoint(workspace: Home): Checkpoint | undefined {
  const { value, problem } = lastOnRecord(workspace);
  if (problem === undefined) return value;
  throw refusal(
    `${statePath(workspace, CHECKPOINTS)}, at its end: ${problem}. "loopkeeper repair --dry-run" says what can be done.`,
  );
}

/** The checkpoints whose lines hold this text, oldest first. */
export function* checkpointsWith(workspace: Home, text: string): Generator<Checkpoint> {
  for (const batch of readLines(statePath(workspace, CHECKPOINTS), 0))
    yield* batch.flatMap((line) => (line.includes(text) && checkpointOn(line.toString('utf8')).value) || []);
}

/** A line of state/repairs.jsonl: what was wrong with a ledger that was mended, and where the evidence is. */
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
