// The last resort for a damaged ledger: keep the evidence, mend the chain, say so on the record, and seal afresh.

import fs from 'node:fs';
import path from 'node:path';
import { refusal, usageError } from '../../base/errors.ts';
import { realPath, syncFolder } from '../../base/files.ts';
import { tracked } from '../../base/progress.ts';
import { oneLine } from '../../base/text.ts';
import { statePath, type Workspace } from '../../config/workspace.ts';
import { runLedger } from '../../core/runs/ledger.ts';
import { RUN_VARIABLE } from '../../core/runs/process-tree.ts';
import { newRunId } from '../../core/runs/run-files.ts';
import { forgetWitness } from '../../core/workspace/witness.ts';
import { writeLock } from '../../core/workspace/write-lock.ts';
import type { ChainFlaw } from '../../ledger/chain.ts';
import { archivesOnDisk, lengthOf } from '../../ledger/file.ts';
import { alteredFile, appendAtEnd, type Head, stillHolds } from '../../ledger/lines.ts';
import { loadSqlite, type OpenDatabase } from '../../ledger/sqlite.ts';
import { removeIndex } from '../../ledger/tables.ts';
import type { Checkpoint } from '../proofs/checkpoint.ts';
import { lastOnRecord, type Repaired, repairsOn } from '../proofs/checkpoints.ts';
import { REPAIRS } from '../proofs/manifest.ts';
import { sealAfresh } from '../proofs/seal.ts';
import { headsInIndex, unpackedArchiveOf, verifyWorkspace } from '../proofs/verify.ts';
import { chunksOf, writeNew } from './copy.ts';
import { type Salvage, salvage } from './salvage.ts';

const LONGEST_WHY = 500;

type Damage = ChainFlaw & Omit<Salvage, 'firstDropped'> & { ledger: string };

/** In a dry run, and when nothing is damaged, `keptIn` and `checkpoint` are null. */
export type Repair = { repaired: Damage[]; keptIn: string | null; checkpoint: Checkpoint | null };

const nothingYet = (): Salvage => ({ unchanged: 0, rechained: 0, dropped: 0 });

const through = (verb: string, workspace: Workspace, ledger: string, blocks: Iterable<Buffer>): Iterable<Buffer> =>
  tracked(
    `${verb} ${ledger}`,
    blocks,
    () => lengthOf(statePath(workspace, ledger)),
    ({ length }) => length,
  );

export async function repair(workspace: Workspace, why?: string): Promise<Repair> {
  if (workspace.env[RUN_VARIABLE]) throw refusal('This is running inside a job, and only the operator may repair.');
  if (why && why.length > LONGEST_WHY) throw usageError(`--why takes at most ${LONGEST_WHY} characters.`);
  const open = await loadSqlite();
  const lastSeal = (): string | undefined => JSON.stringify(lastOnRecord(workspace));
  const sealedBefore = lastSeal();
  const seen = await headsInIndex(statePath(workspace, 'loop.db'));
  const damaged = await survey(open, workspace);
  if (damaged.length === 0 || workspace.dryRun) return { repaired: damaged, keptIn: null, checkpoint: null };

  const keptIn = statePath(workspace, 'repairs', newRunId(workspace.now()));
  const mendedFile = (name: string): string => {
    const file = realPath(statePath(workspace, name));
    return path.join(path.dirname(file), `.${path.basename(file)}.repair.tmp`);
  };
  const locked = writeLock(open, workspace);
  const done = locked(() => {
    // Every repair ends with a seal. If another has just ended, the damage that we found may be gone.
    if (lastSeal() !== sealedBefore) return undefined;
    try {
      // All the copying comes first, so that a full disk changes nothing.
      const mended = damaged.map(({ ledger, line, cause }): Damage => {
        const tally = nothingYet();
        fs.rmSync(mendedFile(ledger), { force: true });
        writeNew(mendedFile(ledger), through('Mending', workspace, ledger, salvage(open, workspace, ledger, tally)));
        const last = workspace.features.ledgers.find(({ file }) => file === ledger)?.afterRepair;
        if (last) appendAtEnd(workspace, mendedFile(ledger), last);
        const { firstDropped: _first, ...counts } = tally;
        return { ledger, line, cause, ...counts };
      });
      const records = mended.map((damage): Repaired => {
        const kept = keepEvidence(workspace, damage.ledger, keptIn, seen.get(damage.ledger));
        const where = { keptIn: path.relative(workspace.home, keptIn), kept };
        return { type: 'ledger.repaired', ...damage, ...where, why: why && oneLine(why) };
      });
      // The record goes in before the damage goes out, so that a crash cannot leave a repair unrecorded.
      if (records.some(({ ledger }) => ledger === REPAIRS))
        replaceLedger(statePath(workspace, REPAIRS), mendedFile(REPAIRS));
      for (const record of records) appendAtEnd(workspace, statePath(workspace, REPAIRS), record);
      removeIndex(statePath(workspace, 'loop.db'));
      if (records.some(({ ledger }) => ledger === runLedger.file)) forgetWitness(workspace);
      for (const { ledger } of records.filter((record) => record.ledger !== REPAIRS))
        replaceLedger(statePath(workspace, ledger), mendedFile(ledger));
      return { repaired: mended, keptIn, checkpoint: sealAfresh(workspace, repairsOn(workspace).length) };
    } finally {
      for (const { ledger } of damaged) fs.rmSync(mendedFile(ledger), { force: true });
    }
  });
  return done ?? repair(workspace, why);
}

async function survey(open: OpenDatabase, workspace: Workspace): Promise<Damage[]> {
  return (await verifyWorkspace(workspace)).flatMap(({ file, problem }) => {
    const unpacked = problem && unpackedArchiveOf(file);
    if (unpacked) throw refusal(`Nothing was repaired: ${unpacked}.`);
    const [ledger, tally] = [path.basename(file), nothingYet()];
    // What is known to be damaged is counted as it is mended.
    if (!problem || workspace.dryRun)
      for (const _block of through('Examining', workspace, ledger, salvage(open, workspace, ledger, tally)));
    const { firstDropped, ...counts } = tally;
    const flaw = problem ?? firstDropped;
    return flaw ? { ledger, line: flaw.line, cause: flaw.cause.replace(/\. (Delete|Restore) .*/, ''), ...counts } : [];
  });
}

/** Copies all that the ledger consists of, and the last line that the index saw if that is gone. Gives their hashes. */
function keepEvidence(workspace: Workspace, name: string, folder: string, seen?: Head): Record<string, string> {
  const file = statePath(workspace, name);
  const parts = [...archivesOnDisk(file).map((archive) => archive.file), file, alteredFile(file)].filter(fs.existsSync);
  const copies = new Map<string, Iterable<Buffer>>(
    parts.map((part) => [path.relative(statePath(workspace), part), chunksOf(part)]),
  );
  if (seen && !stillHolds(file, seen)) copies.set(`${name}.last-seen`, [Buffer.from(`${seen.text}\n`)]);
  const kept = [...copies].map(([copy, chunks]) => [copy, writeNew(path.join(folder, copy), chunks).sha256]);
  const folders = [...copies.keys()].map((copy) => path.dirname(path.join(folder, copy)));
  if (copies.size > 0) for (const each of new Set([...folders, folder, path.dirname(folder)])) syncFolder(each);
  return Object.fromEntries(kept);
}

/** The mended file starts at line 1, so from the rename on no archive counts. Upkeep makes new ones. */
function replaceLedger(file: string, mended: string): void {
  if (fs.existsSync(file)) fs.chmodSync(mended, fs.statSync(file).mode & 0o777);
  fs.renameSync(mended, realPath(file));
  syncFolder(path.dirname(mended));
  for (const archive of archivesOnDisk(file)) fs.rmSync(archive.file);
  fs.rmSync(alteredFile(file), { force: true });
}
