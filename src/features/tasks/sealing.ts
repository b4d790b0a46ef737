// Closed tasks under the signed Merkle root.
import { messageOf, refusal } from '../../base/errors.ts';
import type { Store } from '../../core/workspace/store.ts';
import { type Checkpoint, sealedIn } from '../proofs/checkpoint.ts';
import { checkpointsWith, latestCheckpoint } from '../proofs/checkpoints.ts';
import type { Proof } from '../proofs/proof.ts';
import { prove } from '../proofs/prove.ts';
import { seal } from '../proofs/seal.ts';
import { isClosed, taskLedger } from './ledger.ts';
import { lastTaskSeq, linesOfTask } from './queries.ts';
import { findTask, trailHashOf } from './trail.ts';

/** `root` is of the tree over the first `lines` of the task ledger. */
type Root = { root: string | null; lines: number; checkpoint: Checkpoint | null };

function rootIn(checkpoint: Checkpoint | undefined): Root {
  const { root = null, lines = 0 } = sealedIn(checkpoint, taskLedger.file) ?? {};
  return { root, lines, checkpoint: checkpoint ?? null };
}

export function currentRoot(store: Store): Root & { unsealed: number } {
  const root = rootIn(latestCheckpoint(store));
  return { ...root, unsealed: Math.max(0, lastTaskSeq(store) - root.lines) };
}

export type Sealed = { sealed: true; root: string | null } | { sealed: false; whyNotSealed: string };

/** The task is closed whatever happens here. A later seal covers it. */
export function sealClosed(store: Store): Sealed {
  if (store.dryRun) return { sealed: false, whyNotSealed: 'This was a dry run.' };
  try {
    return { sealed: true, root: rootIn(seal(store)).root };
  } catch (error) {
    store.warn(`The task is closed, but not sealed yet: ${messageOf(error)}`);
    return { sealed: false, whyNotSealed: messageOf(error) };
  }
}

type Expected = { trailHash?: string; root?: string };

type Finalized = Omit<Root, 'checkpoint'> & { task: string; trailHash?: string; proof: Proof };

/** Seals a closed task if that is still to do, and proves it. What the caller `expected` has to be on record. */
export function finalize(store: Store, id: string, expected: Expected): Finalized {
  const task = findTask(store, id);
  if (!isClosed(task)) throw refusal(`${task.id} is in ${task.state}. Take it to DONE or CANCELLED first.`);
  const trailHash = trailHashOf(linesOfTask(store, task.id));
  if (expected.trailHash && expected.trailHash !== trailHash) {
    const actual = trailHash ? `ends in ${trailHash}` : 'has no thought';
    throw refusal(`${expected.trailHash} is not the hash of the last thought of ${task.id}: its trail ${actual}.`);
  }
  const wasSigned = (root: string): boolean =>
    [...checkpointsWith(store, root)].some((each) => rootIn(each).root === root);
  if (expected.root && !wasSigned(expected.root))
    throw refusal(
      `No checkpoint has ${expected.root} as the root of the tasks. "loopkeeper verify" checks the record.`,
    );
  const proof = prove(store, task.id);
  const { root, lines } = rootIn(proof.checkpoint);
  return { task: task.id, trailHash, root, lines, proof };
}
