// The workspace as of one moment, copied byte for byte into a new folder.
import fs from 'node:fs';
import path from 'node:path';
import { iso } from '../../base/clock.ts';
import { codeOf, messageOf } from '../../base/errors.ts';
import { allows, ifPresent, sizeOf } from '../../base/files.ts';
import { LAST_GOOD_FILE, readCache } from '../../config/load.ts';
import { CONFIG_FILE, configIsCurrent, configPath, statePath } from '../../config/workspace.ts';
import { actionLedger } from '../../core/actions/ledger.ts';
import { allPauses } from '../../core/workspace/kill-switch.ts';
import { ledgersIn } from '../../core/workspace/ledgers.ts';
import type { Store } from '../../core/workspace/store.ts';
import { layoutOf, wholeLength } from '../../ledger/file.ts';
import { alteredFile } from '../../ledger/lines.ts';
import { isCorrupt } from '../../ledger/sqlite.ts';
import { verifyLedgers } from '../proofs/verify.ts';
import { copyBrain } from './brain-copy.ts';
import { chunksOf, makePrivateFolder, removeTree, sha256OfFile, writeNew } from './copy.ts';
import { gatherFiles, LARGEST_OTHER, type LeftOut } from './gather.ts';
import type { BackupFile, Manifest } from './listing.ts';
import { lineageOf, originOf } from './owner.ts';
import { BRAIN, REJECTED_CONFIG } from './scope.ts';
import { partsFrom } from './stored.ts';

const ATTEMPTS = 3;

/** `sourceOf` says where each of the manifest's files can be read. */
export type BackupSnapshot = { manifest: Manifest; sourceOf: (file: string) => string; leftOut: LeftOut[] };

type Copying = BackupSnapshot & { store: Store; folder: string };

export async function takeSnapshot(store: Store, folder: string): Promise<BackupSnapshot> {
  const actions = `state/${actionLedger.file}`;
  const sourceOf = (file: string): string => path.join(folder, file);
  for (let attempt = 1; ; attempt += 1) {
    removeTree(folder);
    makePrivateFolder(folder);
    // Ledgers only grow, so their lengths are the moment, and the bytes can be copied with the lock let go.
    const spans = store.transact(() => ledgerFiles(store));
    const snapshot: BackupSnapshot = { manifest: emptyManifest(store), sourceOf, leftOut: [] };
    const copying: Copying = { ...snapshot, store, folder };
    copySettings(copying);
    copyFiles(copying);
    // An action taken meanwhile may have changed memory, which would then be ahead of the ledger.
    if (attempt < ATTEMPTS && wholeLength(path.join(store.home, actions)) !== (spans.get(actions)?.length ?? 0))
      continue;
    copyLedgers(copying, spans);
    await addBrain(copying);
    return snapshot;
  }
}

const emptyManifest = (store: Store): Manifest => ({
  format: 2,
  at: iso(store.now()),
  workspace: lineageOf(store),
  origin: originOf(store),
  memory: store.config.memory,
  files: [],
  links: [],
  folders: [],
  withheld: [],
  damaged: [],
  follows: [],
  keeps: [],
});

/** A file may be dated later than a manifest can say. */
const timeOf = (ms: number): string => iso(Math.min(Math.max(0, Math.round(ms)), Date.UTC(9999, 0)));

function add(copying: Copying, file: string, chunks: Iterable<Buffer>, ms: number, base = 0): BackupFile {
  const digest = writeNew(copying.sourceOf(file), chunks, { scratch: true });
  const parts = partsFrom(copying.store, file, digest.bytes, base);
  const entry = { path: file, ...digest, modifiedAt: timeOf(ms), partsFrom: parts };
  copying.manifest.files.push(entry);
  return entry;
}

/** The entry for a file that has been put in place by other means. */
export function entryFor(store: Store, file: string, source: string, modifiedAt: string): BackupFile {
  const digest = sha256OfFile(chunksOf(source));
  return { path: file, ...digest, modifiedAt, partsFrom: partsFrom(store, file, digest.bytes) };
}

/** `base` counts the bytes of a ledger that are in its archives. */
type Span = { length: number; base?: number };

/** The files that the ledgers consist of. An archive comes before the lines that follow it. */
function ledgerFiles(store: Store): Map<string, Span> {
  const spans = new Map<string, Span>();
  for (const name of ledgersIn(store)) {
    const file = statePath(store, name);
    const { archives, base } = layoutOf(file);
    for (const archive of archives)
      spans.set(path.relative(store.home, archive.file), { length: sizeOf(archive.file) });
    if (fs.existsSync(file)) spans.set(`state/${name}`, { length: wholeLength(file), base });
  }
  return spans;
}

function copyLedgers(copying: Copying, spans: ReadonlyMap<string, Span>): void {
  const { store, folder, manifest } = copying;
  for (const [file, { length, base }] of spans) {
    const from = path.join(store.home, file);
    add(copying, file, chunksOf(from, length), fs.statSync(from).mtimeMs, base);
  }
  const flawed = verifyLedgers({ ...store, home: folder }).flatMap(({ file, problem }) =>
    problem ? path.basename(file) : [],
  );
  const altered = ledgersIn(store).filter((name) => fs.existsSync(alteredFile(statePath(store, name))));
  manifest.damaged = [...new Set([...flawed, ...altered])].map((name) => `state/${name}`);
}

/** The text that the store's config was read from. */
export function configText(store: Store): string | undefined {
  const source = store.configProblem ? readCache(statePath(store, LAST_GOOD_FILE))?.source : store.configSource;
  return typeof source === 'string' ? source : undefined;
}

const isReadableFile = (file: string): boolean => allows(file, fs.constants.R_OK) && fs.statSync(file).isFile();

/** The config and the pauses. */
function copySettings(copying: Copying): void {
  const { store } = copying;
  const [config, text, isCurrent] = [configPath(store), configText(store), configIsCurrent(store)];
  // A restored workspace has no last good config to fall back on, so the one that jobs run on gets the name.
  if (!isCurrent && text !== undefined) add(copying, CONFIG_FILE, [Buffer.from(text)], store.now());
  if (isReadableFile(config))
    add(copying, isCurrent ? CONFIG_FILE : REJECTED_CONFIG, chunksOf(config), fs.statSync(config).mtimeMs);
  for (const { file, since } of allPauses(store)) {
    // Whatever else is there is a full stop, as an empty file is.
    const isPlain = fs.lstatSync(file, { throwIfNoEntry: false })?.isFile() && isReadableFile(file);
    const bytes = isPlain && ifPresent(() => fs.readFileSync(file));
    add(copying, path.basename(file), bytes ? [bytes] : [], since);
  }
}

function freeBytes(folder: string): number {
  const { bavail, bsize } = fs.statfsSync(folder);
  return bavail * bsize;
}

function copyFiles(copying: Copying): void {
  const { store, folder, manifest, sourceOf } = copying;
  const { files, links, folders, leftOut } = gatherFiles(store, path.dirname(folder));
  // An earlier restore may have left a file under a name that the config has just been given.
  const settings = new Set(manifest.files.map((entry) => entry.path));
  Object.assign(manifest, { links, folders });
  copying.leftOut.push(...leftOut);
  for (const { path: file, from, stats } of files.filter((each) => !settings.has(each.path))) {
    // It may be copied three times on this disk, and the jobs need room meanwhile.
    if (stats.size > LARGEST_OTHER && stats.size > freeBytes(folder) / 4) {
      copying.leftOut.push({ path: file, why: 'the disk has no room to copy it', gap: true });
      continue;
    }
    const entry = ifPresent(() => add(copying, file, chunksOf(from), stats.mtimeMs));
    if (!entry) fs.rmSync(sourceOf(file), { force: true });
    else if (stats.mode & 0o100) entry.executable = true;
  }
}

async function addBrain({ store, manifest, sourceOf, leftOut }: Copying): Promise<void> {
  const [from, to] = [path.join(store.home, BRAIN), sourceOf(BRAIN)];
  if (!fs.existsSync(from)) return;
  try {
    await copyBrain(from, to);
    manifest.files.push(entryFor(store, BRAIN, to, manifest.at));
  } catch (error) {
    // It can be made again from memory, so its damage does not cost the ledgers their backup.
    if (!isCorrupt(error) && codeOf(error) !== 'SQLITE_ERROR') throw error;
    fs.rmSync(to, { force: true });
    leftOut.push({ path: BRAIN, why: messageOf(error), gap: true });
  }
}
