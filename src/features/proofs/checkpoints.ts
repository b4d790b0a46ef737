// state/checkpoints.jsonl: every checkpoint that was signed. It is the one ledger that is in no tree.
import { type Result, refusal } from '../../base/errors.ts';
import { isRecord, tryJson } from '../../base/text.ts';
import { type Home, statePath, type Workspace } from '../../config/workspace.ts';
import { appendAtEnd, lastLine, readLines } from '../../ledger/lines.ts';
import { type Checkpoint, checkpointSchema, isSigned } from './checkpoint.ts';
import { CHECKPOINTS } from './manifest.ts';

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

export function checkpointNumbered(workspace: Home, number: number): Checkpoint | undefined {
  for (const batch of readLines(statePath(workspace, CHECKPOINTS), 0)) {
    for (const bytes of batch.filter((line) => line.includes(`"number":${number},`))) {
      const found = checkpointOn(bytes.toString('utf8')).value;
      if (found) return found;
    }
  }
  return undefined;
}

/** The caller holds the write lock. */
export function recordCheckpoint(workspace: Workspace, checkpoint: Checkpoint): void {
  appendAtEnd(workspace, statePath(workspace, CHECKPOINTS), { type: CHECKPOINT_SIGNED, checkpoint });
}
