// The workspace as of one moment, copied into a new folder without its secrets.

import fs from 'node:fs';
import path from 'node:path';
import { readRecord } from '../../adapters/crontab/record.ts';
import { iso } from '../../store/clock.ts';
import { LAST_GOOD_FILE } from '../../store/config/load.ts';
import { codeOf, fault, messageOf } from '../../store/errors.ts';
import { ifPresent, sizeOf } from '../../store/files.ts';
import { allPauses } from '../../store/kill-switch.ts';
import { alteredFile, readLines, sha256 } from '../../store/ledger.ts';
import { layoutOf, readBlocks, wholeLength } from '../../store/ledger-file.ts';
import { actionLedger } from '../../store/ledgers/actions.ts';
import { runLedger } from '../../store/ledgers/runs.ts';
import { requireMemory } from '../../store/memory-folder.ts';
import { realPath } from '../../store/paths.ts';
import { isCorrupt } from '../../store/sqlite.ts';
import type { Store } from '../../store/store.ts';
import { verifyLedgers } from '../../store/verify.ts';
import { CONFIG_FILE, configPath, secretsPath, statePath } from '../../store/workspace.ts';
import { copyBrain } from './brain-copy.ts';
import { chunksOf, digestOf, namesIn, removeTree, writeNew } from './copy.ts';
import { BRAIN, belongs, type Entry, FOLDERS, isLedger, isNeverCopied, isWorktree } from './manifest.ts';
import { type Masked, type Masker, maskConfig, maskFile } from './mask.ts';

const ATTEMPTS = 3;
const LARGEST_FILE = 64 << 20;

/** `notes` say what was left out or could not be masked, and why. */
export type Snapshot = { at: string; workspace: string; files: Entry[]; notes: string[] };

/** `avoid` is a folder not to copy from, since the backups themselves are there. */
export async function takeSnapshot(store: Store, folder: string, masker: Masker, avoid?: string): Promise<Snapshot> {
  requireMemory(store);
  const actions = statePath(store, actionLedger.file);
  for (let attempt = 1; ; attempt += 1) {
    removeTree(folder);
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    // Ledgers only grow, so their lengths are the moment, and the bytes can be copied with the lock let go.
    const lengths = store.transact(() => ledgerFiles(store));
    const snapshot: Snapshot = { at: iso(store.now()), workspace: lineageOf(store), files: [], notes: [] };
    const job: Job = { store, folder, masker, snapshot };
    copyFiles(job, avoid);
    // An action taken meanwhile may have changed memory, which would then be ahead of the ledger.
    if (attempt < ATTEMPTS && wholeLength(actions) !== (lengths.get(`state/${actionLedger.file}`) ?? 0)) continue;
    copyLedgers(job, lengths);
    await addBrain(job);
    return snapshot;
  }
}

type Job = { store: Store; folder: string; masker: Masker; snapshot: Snapshot };

const stateFiles = (store: Store): string[] =>
  namesIn(statePath(store))
    .map((name) => `state/${name}`)
    .filter(belongs);

/** The files that the ledgers consist of, each with its length. An archive comes before the lines that follow it. */
function ledgerFiles(store: Store): Map<string, number> {
  const parts = stateFiles(store)
    .filter(isLedger)
    .flatMap((name): [string, number][] => {
      const file = path.join(store.home, name);
      const archives = layoutOf(file).archives.map((archive): [string, number] => [
        path.relative(store.home, archive.file),
        sizeOf(archive.file),
      ]);
      return [...archives, [name, wholeLength(file)]];
    });
  return new Map(parts);
}

const modifiedAt = (file: string): string => iso(Math.round(fs.statSync(file).mtimeMs));

function lineageOf(store: Store): string {
  const [[first = ''] = []] = readLines(statePath(store, runLedger.file), 0);
  return sha256(first).slice(0, 16);
}

function copyLedgers({ store, folder, masker, snapshot }: Job, lengths: ReadonlyMap<string, number>): void {
  for (const [file, length] of lengths) {
    const from = path.join(store.home, file);
    snapshot.files.push({
      path: file,
      ...writeNew(path.join(folder, file), chunksOf(from, length)),
      modifiedAt: modifiedAt(from),
    });
  }
  for (const { file: copy, problem } of verifyLedgers(folder)) {
    const file = path.relative(folder, copy);
    const from = path.join(store.home, file);
    // Backups of a damaged record would in time push out those that can mend it.
    if (problem || fs.existsSync(alteredFile(from))) {
      throw fault(`No backup was made, because ${from} was cut or edited. "loopkeeper verify" says where.`);
    }
    for (const block of readBlocks(copy, 0)) {
      if (!masker.values.some((value) => block.includes(value))) continue;
      snapshot.notes.push(`${file} holds one of your secrets, and a ledger is copied as it is. Replace that secret.`);
      break;
    }
  }
}

function copyFiles(job: Job, avoid: string | undefined): void {
  const { store, folder, masker, snapshot } = job;
  const add = (file: string, { bytes, masked }: Masked, time: string): void => {
    const digest = writeNew(path.join(folder, file), [bytes]);
    snapshot.files.push({ path: file, ...digest, modifiedAt: time, masked: masked || undefined });
  };
  const leaveOut = (file: string, why: string): void => void snapshot.notes.push(`${file} is left out: ${why}.`);
  // `memory` may be the workspace itself, or a folder above it.
  const notMemory = [
    statePath(store),
    statePath(store, 'keys'),
    configPath(store),
    secretsPath(store),
    avoid ?? folder,
  ].map(realPath);

  function copy(file: string, from: string): void {
    const stats = fs.lstatSync(from, { throwIfNoEntry: false });
    if (isWorktree(file)) leaveOut(file, "it is a helper's checkout");
    else if (stats?.isDirectory()) walk(file, from);
    else if (!stats) return;
    else if (!stats.isFile()) leaveOut(file, 'it is a link or a special file');
    else if (stats.size > LARGEST_FILE) leaveOut(file, `it is over ${LARGEST_FILE >> 20} MB`);
    else {
      const bytes = ifPresent(() => fs.readFileSync(from));
      const safe = bytes && maskFile(file, bytes, masker);
      if (safe) add(file, safe, iso(Math.round(stats.mtimeMs)));
      else if (bytes) leaveOut(file, 'it holds a secret, and is not text that can be masked');
    }
  }

  function walk(name: string, from: string): void {
    for (const each of namesIn(from)) {
      const inner = path.join(from, each);
      if (!isNeverCopied(each) && !notMemory.includes(inner)) copy(`${name}/${each}`, inner);
    }
  }

  const source = store.configProblem ? readRecord(statePath(store, LAST_GOOD_FILE))?.source : store.configSource;
  if (typeof source === 'string') {
    const time = store.configProblem ? snapshot.at : modifiedAt(configPath(store));
    add(CONFIG_FILE, maskConfig(source, store.config, masker), time);
  }
  if (store.configProblem) snapshot.notes.push(`${CONFIG_FILE} has a mistake, so the backup holds the last good one.`);
  for (const { file, drain, since } of allPauses(store)) {
    add(path.basename(file), { bytes: Buffer.from(drain ? 'drain\n' : ''), masked: 0 }, iso(Math.round(since)));
  }
  for (const file of stateFiles(store).filter((name) => !isLedger(name) && name !== BRAIN)) {
    if (!fs.lstatSync(path.join(store.home, file), { throwIfNoEntry: false })?.isDirectory())
      copy(file, path.join(store.home, file));
  }
  for (const name of FOLDERS) walk(name, realPath(path.join(store.home, name)));
  walk('memory', realPath(store.memory));

  if (store.config.memory && !fs.existsSync(store.memory)) leaveOut('memory', `${store.memory} does not exist`);
}

async function addBrain({ store, folder, masker, snapshot }: Job): Promise<void> {
  const [from, to] = [path.join(store.home, BRAIN), path.join(folder, BRAIN)];
  if (!fs.existsSync(from)) return;
  fs.mkdirSync(path.dirname(to), { recursive: true });
  try {
    const masked = (await copyBrain(from, to, masker)) || undefined;
    snapshot.files.push({ path: BRAIN, ...digestOf(chunksOf(to)), modifiedAt: snapshot.at, masked });
  } catch (error) {
    // It can be made again from memory, so its damage does not cost the ledgers their backup.
    if (!isCorrupt(error) && codeOf(error) !== 'SQLITE_ERROR') throw error;
    fs.rmSync(to, { force: true });
    snapshot.notes.push(`${BRAIN} is left out: ${messageOf(error)}.`);
  }
}
