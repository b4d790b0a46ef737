// state/checkpoints.jsonl: every checkpoint that was signed. It is the one ledger that is in no tree.
import { refusal } from '../../base/errors.ts';
import { isRecord, tryJson } from '../../base/text.ts';
import { type Home, statePath, type Workspace } from '../../config/workspace.ts';
import { readLines } from '../../ledger/lines.ts';
import { appendAtEnd, lastLine } from '../../ledger/tail.ts';
import { type Checkpoint, checkpointSchema, isSigned } from './checkpoint.ts';
import { CHECKPOINTS } from './manifest.ts';

export const CHECKPOINT_SIGNED = 'checkpoint.signed';

/** The checkpoint on a line of that ledger, or what is wrong with the line. */
export function checkpointOn(text: string): Checkpoint | string {
  const line = tryJson(text);
  const { data } = checkpointSchema.safeParse(isRecord(line) ? line.checkpoint : undefined);
  if (!data) return 'this line is not a whole checkpoint';
  return isSigned(data) ? data : 'this checkpoint was changed after it was signed';
}

/** The last checkpoint, or what is wrong with it. */
export function lastOnRecord(workspace: Home): Checkpoint | string | undefined {
  const last = lastLine(statePath(workspace, CHECKPOINTS));
  return last && checkpointOn(last.text);
}

export function latestCheckpoint(workspace: Home): Checkpoint | undefined {
  const last = lastOnRecord(workspace);
  if (typeof last !== 'string') return last;
  throw refusal(
    `${statePath(workspace, CHECKPOINTS)}, at its end: ${last}. "loopkeeper repair --dry-run" says what can be done.`,
  );
}

export function checkpointNumbered(workspace: Home, number: number): Checkpoint | undefined {
  for (const batch of readLines(statePath(workspace, CHECKPOINTS), 0)) {
    for (const bytes of batch.filter((line) => line.includes(`"number":${number},`))) {
      const found = checkpointOn(bytes.toString('utf8'));
      if (typeof found !== 'string') return found;
    }
  }
  return undefined;
}

/** The caller holds the write lock. */
export function recordCheckpoint(workspace: Workspace, checkpoint: Checkpoint): void {
  appendAtEnd(workspace, statePath(workspace, CHECKPOINTS), { type: CHECKPOINT_SIGNED, checkpoint });
}
