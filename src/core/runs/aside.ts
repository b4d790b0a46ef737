// The lines of a run that the ledger could not take. They wait in files of their own, until a later command merges them.
import fs from 'node:fs';
import path from 'node:path';
import { iso } from '../../base/clock.ts';
import { messageOf } from '../../base/errors.ts';
import { allows, ifPossible, namesIn, readBytes, realPath, replaceFile, statOf } from '../../base/files.ts';
import { makeFolder, ownLike } from '../../base/permissions.ts';
import { fields, sha256, tryJson } from '../../base/text.ts';
import { type Home, statePath, type Workspace } from '../../config/workspace.ts';
import type { Store } from '../workspace/store.ts';
import type { LeftoversEnded, RunClaimed, RunFinished, RunStarted } from './events.ts';
import { isFlocked } from './job-lock.ts';
import { runLedger } from './ledger.ts';
import { launchById } from './queries.ts';

type Kept = RunStarted | RunClaimed | RunFinished | LeftoversEnded;

/** In the order in which they are merged. */
const KEPT: readonly string[] = [
  'run.started',
  'run.claimed',
  'run.finished',
  'leftovers.ended',
] satisfies Kept['type'][];

export function keepAside(workspace: Workspace, event: Kept): void {
  const line = JSON.stringify({ ts: iso(workspace.now()), ...event });
  const write = (folder: string): boolean =>
    replaceFile(path.join(folder, `${event.run}.${KEPT.indexOf(event.type)}.json`), line);
  try {
    write(statePath(workspace, 'aside'));
  } catch {
    try {
      inSpareFolder(workspace, write);
    } catch (error) {
      workspace.warn(`${event.job}: its ${event.type} is lost, since no disk can take it: ${messageOf(error)}`);
    }
  }
}

/** A store with no history, which keeps a run's lines aside. Only what needs no history may be decided by it. */
export function asideStore(workspace: Workspace): Store {
  return {
    ...workspace,
    isAside: true,
    get: () => undefined,
    all: () => [],
    readable: { get: () => undefined, all: () => [] },
    damage: () => new Map(),
    transact: (work) => work(),
    append(_ledger, ...events) {
      for (const event of events) if (KEPT.includes(event.type)) keepAside(workspace, event as unknown as Kept);
    },
    close() {},
  };
}

/** Does `work` with the record if it can, and else without. */
export function evenWithout<T>(store: Store, work: (store: Store) => T): T {
  try {
    return work(store);
  } catch {
    return work(asideStore(store));
  }
}

const foldersOf = (workspace: Home): string[] =>
  [statePath(workspace, 'aside'), ...spareFolders(workspace)].filter(
    (folder) => fs.existsSync(folder) && allows(folder, fs.constants.R_OK),
  );

function filesIn(folders: readonly string[], ending: string): string[] {
  return folders
    .flatMap((folder) => namesIn(folder).flatMap((name) => (name.endsWith(ending) ? path.join(folder, name) : [])))
    .sort((a, b) => (path.basename(a) < path.basename(b) ? -1 : 1));
}

function readKept(file: string): (Kept & { ts: string }) | undefined {
  const event = fields(tryJson(String(readBytes(file))));
  const isWhole =
    KEPT.includes(String(event.type)) && [event.run, event.job, event.ts].every((each) => typeof each === 'string');
  return isWhole ? (event as Kept & { ts: string }) : undefined;
}

/** When the last of a job's runs that wait aside began, or 0. */
export function lastStartAside(workspace: Home, job: string): number {
  const file = filesIn(foldersOf(workspace), '.0.json').findLast((each) => readKept(each)?.job === job);
  return Date.parse((file && readKept(file)?.ts) ?? '') || 0;
}

/** A run that could not make its lock in the workspace has it in a spare folder. */
export const isLockedAside = (workspace: Workspace, job: string): boolean =>
  spareFolders(workspace).some((folder) => isFlocked(workspace, path.join(folder, `${job}.lock`)));

/** The ledger may have a line already, as after a crash in mid-merge. */
function isNews(store: Store, { type, run }: Kept): boolean {
  const known = launchById(store, run);
  if (type === 'leftovers.ended') return known?.type !== 'run.finished' || !known.leftovers?.ended;
  return !known || (known.type === 'run.started' && type === 'run.finished');
}

export function mergeAside(store: Store): void {
  const waits = (folders: readonly string[]): boolean => filesIn(folders, store.dryRun ? '.json' : '').length > 0;
  if (store.isAside || !waits(foldersOf(store))) return;
  store.transact(() => {
    const folders = foldersOf(store);
    for (const file of filesIn(folders, '.json')) {
      const event = readKept(file);
      if (event && isNews(store, event)) store.append(runLedger, event);
      if (event && !store.dryRun) fs.rmSync(file, { force: true });
    }
    if (store.dryRun) return;
    for (const file of filesIn(folders, '.lock')) if (!isFlocked(store, file)) fs.rmSync(file, { force: true });
    for (const folder of [...folders, ...spareFolders(store).map((each) => path.dirname(each))])
      ifPossible(() => fs.rmdirSync(folder));
  });
}

// A private place for a workspace's few small files, for when its own disk is the trouble.

/** Not $TMPDIR, which differs between cron and a shell. */
const PLACES = ['/var/tmp', '/tmp', '/dev/shm'];

/** Root uses the folders of the workspace's owner, who is the one to look there later. */
function ownerOf({ home }: Home): Pick<fs.Stats, 'uid' | 'gid'> {
  const self = { uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 };
  return (self.uid === 0 && statOf(home)) || self;
}

const parentsFor = (uid: number): string[] => PLACES.map((place) => `${place}/loopkeeper-${uid}`);

/** Anybody can make a folder of that name there. */
function isPrivateTo(uid: number, folder: string): boolean {
  const stats = fs.lstatSync(folder, { throwIfNoEntry: false });
  return stats?.isDirectory() === true && stats.uid === uid && (stats.mode & 0o077) === 0;
}

const within = (parent: string, { home }: Home): string => path.join(parent, sha256(realPath(home)).slice(0, 16));

/** Tries `work` in each spare folder until it succeeds. */
export function inSpareFolder<T>(workspace: Home, work: (folder: string) => T): T {
  const owner = ownerOf(workspace);
  let failure: unknown;
  for (const parent of parentsFor(owner.uid)) {
    try {
      if (fs.mkdirSync(parent, { recursive: true, mode: 0o700 })) ownLike(parent, owner);
      if (!isPrivateTo(owner.uid, parent)) throw new Error(`${parent} is not private`);
      makeFolder(within(parent, workspace));
      return work(within(parent, workspace));
    } catch (error) {
      failure ??= error;
    }
  }
  throw failure;
}

/** Those that are there. */
function spareFolders(workspace: Home): string[] {
  const { uid } = ownerOf(workspace);
  const parents = parentsFor(uid).filter((parent) => fs.existsSync(parent) && isPrivateTo(uid, parent));
  return parents.map((parent) => within(parent, workspace)).filter(fs.existsSync);
}
