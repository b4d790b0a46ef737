// Reading what someone hands us: a proof, a kept copy of checkpoints, or a public key.

import { createPublicKey } from 'node:crypto';
import { messageOf, type Result, refusal, usageError } from '../../base/errors.ts';
import { MB } from '../../base/files.ts';
import { isRecord, jsonLines, oneLine, tryJson } from '../../base/text.ts';
import type { Home } from '../../config/workspace.ts';
import { type Place, readGivenText } from '../../kit/cli/given-text.ts';
import { type Checkpoint, checkpointNotesIn, checkpointSchema } from './checkpoint.ts';
import { CHECKPOINT_SIGNED, checkpointsWith } from './checkpoints.ts';
import { hexOf } from './keys.ts';
import { isHash } from './merkle.ts';
import { type ConsistencyProof, type Proof, proofSchema } from './proof.ts';

const LARGEST_FILE = 64 * MB;

export type Given =
  | { kind: 'proof'; proof: Proof }
  | { kind: 'consistency'; proof: ConsistencyProof }
  | { kind: 'checkpoints'; checkpoints: Checkpoint[] };

export const readGivenFile = (place: Place, name: string): Promise<string> => readGivenText(place, name, LARGEST_FILE);

/** What a text holds, or why it is neither a proof nor a checkpoint. */
export function parseGiven(text: string): Result<Given> {
  const value = tryJson(text);
  if (isRecord(value) && 'task' in value && 'proof' in value)
    return {
      problem:
        'it is all that "task finalize" printed, and only its proof can be checked. Take that out with: jq .proof',
    };
  // Whatever has a proof's parts is judged as one, so that a mutilated proof cannot pass as the checkpoint in it.
  if (isRecord(value) && ['format', 'lines', 'from'].some((key) => key in value)) return parseProof(value);
  const checkpoints = checkpointsIn(text, value);
  if (checkpoints.length === 0) return { problem: 'it holds neither a whole proof nor a checkpoint' };
  return checkpoints.every((each) => each !== undefined)
    ? { value: { kind: 'checkpoints', checkpoints } }
    : { problem: 'a checkpoint in it was cut short or changed' };
}

function parseProof(value: unknown): Result<Given> {
  const { data, error } = proofSchema.safeParse(value);
  if (data)
    return data.format === 'loopkeeper-proof-v1'
      ? { value: { kind: 'proof', proof: data } }
      : { value: { kind: 'consistency', proof: data } };
  const where = oneLine(error?.issues[0]?.path.join('.') ?? '', 100) || 'the set of its fields';
  return { problem: `${where} is not as loopkeeper writes it, so the proof was changed or needs a newer loopkeeper` };
}

/** As a JSON object, as lines of the checkpoint ledger, or as notes anywhere in a text. */
function checkpointsIn(text: string, value: unknown): (Checkpoint | undefined)[] {
  const read = (each: unknown): Checkpoint | undefined => checkpointSchema.safeParse(each).data;
  if (isRecord(value) && 'signature' in value) return [read(value)];
  const recorded = jsonLines(text).flatMap(({ value: line }) =>
    isRecord(line) && line.type === CHECKPOINT_SIGNED ? [read(line.checkpoint)] : [],
  );
  return [...recorded, ...checkpointNotesIn(text)];
}

/** The newest checkpoint in a file. */
export async function checkpointInFile(place: Place, name: string): Promise<Checkpoint> {
  const { value: given, problem } = parseGiven(await readGivenFile(place, name));
  if (!given) throw refusal(`${name} cannot be used: ${problem}.`);
  if (given.kind !== 'checkpoints') return given.proof.checkpoint;
  return given.checkpoints.reduce((newest, each) => (each.number > newest.number ? each : newest));
}

/** One of the workspace's own checkpoints by its number, or a copy by its file. */
export async function checkpointNamed(workspace: Place & Home, name: string): Promise<Checkpoint> {
  if (!/^\d+$/.test(name)) return checkpointInFile(workspace, name);
  const [found] = checkpointsWith(workspace, `"number":${Number(name)},`);
  if (!found) throw refusal(`There is no checkpoint ${oneLine(name, 20)} in ${workspace.home}.`);
  return found;
}

const A_KEY = 'a public key: its 64 hex digits, or a file with them or with the key as PEM';

/** A public key, given as itself or by its file. */
export async function publicKeyNamed(place: Place, name: string): Promise<string> {
  if (isHash(name.trim().toLowerCase())) return name.trim().toLowerCase();
  const given = await readGivenFile(place, name).catch((error) => {
    throw usageError(`${messageOf(error)} Give ${A_KEY}.`);
  });
  const text = given.trim();
  if (isHash(text.toLowerCase())) return text.toLowerCase();
  if (text.includes('PRIVATE KEY'))
    throw usageError(`${name} is a private key. Keep it to yourself, and give ${A_KEY}.`);
  try {
    const key = createPublicKey(text);
    if (key.asymmetricKeyType === 'ed25519') return hexOf(key);
  } catch {
    // The message below says what was expected.
  }
  throw usageError(`${name} is not an Ed25519 key. Give ${A_KEY}.`);
}
