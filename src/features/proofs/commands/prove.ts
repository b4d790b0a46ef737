import fs from 'node:fs';
import path from 'node:path';
import { usageError } from '../../../base/errors.ts';
import { isInside, readRange, realPath, replaceFile, resolvePath } from '../../../base/files.ts';
import { count } from '../../../base/format.ts';
import { printable, shellWord } from '../../../base/text.ts';
import { statePath, type Workspace } from '../../../config/workspace.ts';
import { type Definition, open, present } from '../../../kit/cli/command.ts';
import { noteOf } from '../checkpoint.ts';
import { checkpointNamed } from '../given.ts';
import { publicKeyFile } from '../keys.ts';
import type { ConsistencyProof, Proof } from '../proof.ts';
import { prove, proveGrowth } from '../prove.ts';
import { sealLedgers } from '../seal.ts';

export const proveCommand: Definition = (command, context) => {
  command
    .description('export a proof of a task, an action or a run, which can be checked with only the public key')
    .argument('[id]', 'the id of the task, action or run')
    .option('--since <checkpoint>', 'prove instead that the ledgers only grew since this one: its number, or a file')
    .option('--out <file>', 'write the proof to this file (default: print it)')
    .withAt();
  const example =
    'loopkeeper prove 5be1c07d22a4 --out proof.json\n  loopkeeper prove --since kept-checkpoint.txt --out grew.json';
  command.withDryRun().runs<{ since?: string; out?: string }>(example, async (options, id?: string) => {
    const { since, out, dryRun } = options;
    if ((id === undefined) === (since === undefined))
      throw usageError('Give either the id of a task, an action or a run, or --since.');
    const store = await open(context, options);
    const file = out === undefined ? undefined : placeForProof(store, out, since);
    const proof =
      since === undefined ? prove(store, id ?? '') : proveGrowth(store, await checkpointNamed(store, since));
    const text = JSON.stringify(proof, null, 1);
    // Its lines may come from a ledger that only its owner can read.
    if (file && !dryRun) replaceFile(file, `${text}\n`, { mode: 0o600 });
    present(options, proof, () => {
      if (dryRun) return printable(`Would prove ${claimOf(proof)}.`);
      if (!out) return text;
      return printable(
        `Proved ${claimOf(proof)}.\nCheck it anywhere with: loopkeeper verify ${shellWord(out)} --key KEY\nThe key is in ${publicKeyFile(store)}. Hand it over separately.`,
      );
    });
  });
};

const claimOf = (proof: Proof | ConsistencyProof): string =>
  'from' in proof
    ? `that the ledgers only grew from checkpoint ${proof.from.number} to checkpoint ${proof.checkpoint.number}`
    : `${count(proof.lines.length, 'line')} of ${proof.subject.kind} ${proof.subject.id} in checkpoint ${proof.checkpoint.number}`;

const isProof = (file: string): boolean => /^\{\s*"format":\s*"loopkeeper-/.test(readRange(file, 0, 64).toString());

/** The path for `--out`. A slip in it must not cost the record, nor the kept checkpoint that `since` may name. */
function placeForProof(workspace: Workspace, out: string, since?: string): string {
  const resolved = (name: string): string => resolvePath(name, workspace.cwd, workspace.env);
  const file = resolved(out);
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  const [real, state] = [realPath(file), realPath(statePath(workspace))];
  if (stats && !stats.isFile()) throw usageError(`--out needs the name of a plain file, and ${file} is not one.`);
  if (realPath(path.dirname(file)) === state && file.endsWith('.jsonl'))
    throw usageError(`--out cannot be ${file}, which is the name of a ledger. Choose another.`);
  const precious = [realPath(workspace.home), state, ...(since ? [realPath(resolved(since))] : [])];
  if (stats?.size && precious.some((place) => isInside(real, place)) && !isProof(file))
    throw usageError(`--out would replace ${file}, which is not a proof. Choose another name, or delete it first.`);
  return file;
}

export const sealCommand: Definition = (command) => {
  command.description('sign a checkpoint of every ledger, and print it for you to keep elsewhere');
  command.withAt().writes('loopkeeper seal > kept-checkpoint.txt', (store, options) => {
    const { checkpoint, isNew, added } = sealLedgers(store);
    const note = options.dryRun && isNew ? null : noteOf(checkpoint);
    present(options, { isNew, added, checkpoint, note }, () => {
      const news = `${count(added, 'new line')} in checkpoint ${checkpoint.number}`;
      if (!note) return `Would seal ${news}.`;
      return `${isNew ? `Sealed ${news}` : `Nothing is new since checkpoint ${checkpoint.number}`}.\n\n${note}`;
    });
  });
};
