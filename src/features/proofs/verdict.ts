// What `loopkeeper verify` answers, about a workspace or about a text that it is handed.
import { usageError } from '../../base/errors.ts';
import type { HasFeatures } from '../../config/features.ts';
import type { Home } from '../../config/workspace.ts';
import type { Line } from '../../ledger/lines.ts';
import type { Checkpoint } from './checkpoint.ts';
import { lastOnRecord, type Repaired, repairsOn } from './checkpoints.ts';
import { type Given, parseGiven } from './given.ts';
import { ownPublicKey } from './keys.ts';
import { badSignature, checkGrowth, checkProof, type Proof, type Subject } from './proof.ts';
import { type Verification, verifyWorkspace } from './verify.ts';

export type WorkspaceVerdict = {
  ok: boolean;
  ledgers: Verification[];
  /** The workspace's own last one. */
  checkpoint: Checkpoint | null;
  repairs: Line<Repaired>[];
};

export async function judgeWorkspace(
  workspace: Home & HasFeatures,
  kept: readonly Checkpoint[] = [],
): Promise<WorkspaceVerdict> {
  const checkpoint = lastOnRecord(workspace).value ?? null;
  const ledgers = await verifyWorkspace(workspace, kept);
  return { ok: ledgers.every(({ problem }) => !problem), ledgers, checkpoint, repairs: repairsOn(workspace) };
}

/** Who says that the signer is the right one. `file` is nobody: a forger would have put their own key there. */
export type KeySource = 'given' | 'workspace' | 'file';

/** A proof whose key is from the `file` is not `ok`. A kept checkpoint is the checker's own word, whoever signed it. */
type Sound = { ok: boolean; keyFrom: KeySource; checkpoint: Checkpoint };

export type FileVerdict =
  | { kind: 'invalid'; ok: false; problem: string }
  | (Sound & { kind: 'proof'; subject: Subject; lines: Omit<Proof['lines'][number], 'path'>[] })
  | (Sound & { kind: 'consistency'; from: Checkpoint })
  | (Sound & { kind: 'checkpoints'; copies: number; workspace: WorkspaceVerdict });

export type Expected = HasFeatures & {
  /** The public keys that may have signed. */
  keys?: readonly string[];
  /** The checker's own copy of the checkpoint that a consistency proof must start from. */
  since?: Checkpoint;
  /** A proof needs no workspace, and this one need not exist. */
  home: string;
};

function checkpointsOf(given: Given): Checkpoint[] {
  if (given.kind === 'checkpoints') return given.checkpoints;
  return given.kind === 'proof' ? [given.proof.checkpoint] : [given.proof.from, given.proof.checkpoint];
}

function problemWith(given: Given, { keys = [], since, features }: Expected): string | undefined {
  const stranger = keys.length > 0 && checkpointsOf(given).find(({ signer }) => !keys.includes(signer));
  if (stranger)
    return `checkpoint ${stranger.number} names the signer ${stranger.signer}, which is not a key that you gave`;
  if (given.kind === 'proof') return checkProof(given.proof);
  if (given.kind === 'checkpoints') return given.checkpoints.map(badSignature).find(Boolean);
  const { from } = given.proof;
  if (since && (badSignature(since) || since.signature !== from.signature || since.signer !== from.signer))
    return `it does not start from your copy of checkpoint ${since.number}`;
  return checkGrowth({ features }, given.proof);
}

/** The checker's own copy of a checkpoint gives its key too. */
function keySourceOf(checkpoints: readonly Checkpoint[], { keys = [], since, home }: Expected): KeySource {
  const allBy = (key?: string): boolean => checkpoints.every(({ signer }) => signer === key);
  if (keys.length > 0 || allBy(since?.signer)) return 'given';
  return allBy(ownPublicKey(home)) ? 'workspace' : 'file';
}

export async function judgeText(text: string, expected: Expected): Promise<FileVerdict> {
  const { since } = expected;
  const { value: given, problem: flaw } = parseGiven(text);
  if (!given) return { kind: 'invalid', ok: false, problem: flaw };
  if (since && given.kind !== 'consistency')
    throw usageError('--since is for a proof that "loopkeeper prove --since" made.');
  const problem = problemWith(given, expected);
  if (problem) return { kind: 'invalid', ok: false, problem };

  const checkpoints = checkpointsOf(given);
  const keyFrom = keySourceOf(checkpoints, expected);
  const checkpoint = checkpoints.reduce((a, b) => (b.number >= a.number ? b : a));
  const sound = { ok: keyFrom !== 'file', keyFrom, checkpoint };
  if (given.kind === 'consistency')
    return { kind: 'consistency', ...sound, checkpoint: given.proof.checkpoint, from: given.proof.from };
  if (given.kind === 'proof') {
    const { subject, lines } = given.proof;
    return { kind: 'proof', ...sound, subject, lines: lines.map(({ path: _path, ...line }) => line) };
  }
  const workspace = await judgeWorkspace(expected, checkpoints);
  return { kind: 'checkpoints', ...sound, ok: workspace.ok, copies: checkpoints.length, workspace };
}
