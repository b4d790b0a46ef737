// The two kinds of proof file, and how each is checked. Nothing here needs a workspace.
import * as z from 'zod/mini';
import { isRecord, tryJson } from '../../base/text.ts';
import type { HasFeatures } from '../../config/features.ts';
import { actionLedger } from '../../core/actions/ledger.ts';
import { isLedgerName } from '../../core/workspace/ledgers.ts';
import {
  type Checkpoint,
  checkpointSchema,
  counted,
  hex,
  isSigned,
  ledgerName,
  type SealedLedger,
  sealedIn,
} from './checkpoint.ts';
import { isSignedBy } from './keys.ts';
import { checkConsistency, checkInclusion, leafHash, type TreeHead } from './merkle.ts';

export const SUBJECT_KINDS = ['task', 'action', 'run'] as const;

const path = z.array(hex()).check(z.maxLength(64));

/** These lines are in the ledgers that the checkpoint signed. */
const inclusionProof = z.strictObject({
  format: z.literal('loopkeeper-proof-v1'),
  subject: z.strictObject({ kind: z.enum(SUBJECT_KINDS), id: z.string() }),
  lines: z.array(z.strictObject({ ledger: ledgerName, seq: counted, text: z.string(), path })).check(z.minLength(1)),
  checkpoint: checkpointSchema,
  /** Over the choice of lines, so that none can be dropped from the file on its way. */
  signature: hex(64),
});

/** Every ledger of `from` is the start of the same ledger in `checkpoint`. */
const consistencyProof = z.strictObject({
  format: z.literal('loopkeeper-consistency-v1'),
  from: checkpointSchema,
  checkpoint: checkpointSchema,
  ledgers: z.array(z.strictObject({ ledger: ledgerName, path })),
});

export const proofSchema = z.discriminatedUnion('format', [inclusionProof, consistencyProof]);

export type Proof = z.output<typeof inclusionProof>;
export type ConsistencyProof = z.output<typeof consistencyProof>;
export type Subject = Proof['subject'];

/** Any ledger may have a line about a run. */
export const mayBeIn = ({ kind }: Subject, ledger: string): boolean =>
  kind === 'run' || ledger === (kind === 'task' ? 'tasks.jsonl' : actionLedger.file);

const ID_FIELDS = { task: 'task', action: 'id', run: 'run' } as const;

export function isAbout(subject: Subject, ledger: string, text: string): boolean {
  const line = mayBeIn(subject, ledger) && tryJson(text);
  return isRecord(line) && line[ID_FIELDS[subject.kind]] === subject.id;
}

/** The bytes that a proof's own signature covers. */
export const selectionOf = ({ format, subject, lines, checkpoint }: Omit<Proof, 'signature'>): string =>
  JSON.stringify([
    format,
    subject.kind,
    subject.id,
    checkpoint.signature,
    lines.map(({ ledger, seq }) => [ledger, seq]),
  ]);

const treeHead = ({ lines, root }: SealedLedger): TreeHead => ({ size: lines, root });

export const badSignature = (checkpoint: Checkpoint): string | undefined =>
  isSigned(checkpoint) ? undefined : `checkpoint ${checkpoint.number} was changed after it was signed`;

/** What is wrong with a proof, if anything. */
export function checkProof(proof: Proof): string | undefined {
  const { subject, lines, checkpoint, signature } = proof;
  const forged = badSignature(checkpoint);
  if (forged) return forged;
  for (const { ledger, seq, text, path: hashes } of lines) {
    const [sealed, bytes] = [sealedIn(checkpoint, ledger), Buffer.from(text)];
    // Half a surrogate pair would be hashed as the replacement character, and pass for it.
    if (!sealed || bytes.toString() !== text || !checkInclusion(hashes, leafHash(bytes), seq - 1, treeHead(sealed)))
      return `${ledger}:${seq} is not a line that checkpoint ${checkpoint.number} signed`;
    if (!isAbout(subject, ledger, text))
      return `${ledger}:${seq} is not about the ${subject.kind} that the proof names`;
  }
  return isSignedBy(checkpoint.signer, selectionOf(proof), signature)
    ? undefined
    : 'its own signature does not fit: that was changed, or lines were dropped, added or reordered';
}

export const checkGrowth = (known: HasFeatures, proof: ConsistencyProof): string | undefined =>
  badSignature(proof.from) ?? badSignature(proof.checkpoint) ?? ledgerNotExtended(known, proof);

/** Release 0.2.0 signed any .jsonl in state/, and a later checkpoint drops those that are no ledgers. */
export const carriedOn = (known: HasFeatures, from: Checkpoint, to: Checkpoint): SealedLedger[] =>
  from.ledgers.filter(({ file }) => isLedgerName(known, file) || sealedIn(to, file));

export function ledgerNotExtended(
  known: HasFeatures,
  { from, checkpoint, ledgers }: ConsistencyProof,
): string | undefined {
  const signed = carriedOn(known, from, checkpoint);
  if (ledgers.length !== signed.length) return `it does not have one path for each ledger of checkpoint ${from.number}`;
  const broken = signed.find((old, i) => {
    const [now, given] = [sealedIn(checkpoint, old.file), ledgers[i]];
    return !now || given?.ledger !== old.file || !checkConsistency(given.path, treeHead(old), treeHead(now));
  });
  return (
    broken && `${broken.file} in checkpoint ${checkpoint.number} does not extend what checkpoint ${from.number} signed`
  );
}
