// The lines of a run that the ledger could not take. They wait in files of their own, until a later command merges them.
import fs from 'node:fs';
import path from 'node:path';
import { iso } from '../../base/clock.ts';
import { messageOf } from '../../base/errors.ts';
import { allows, ifPossible, ifPresent, readBytes, replaceFile } from '../../base/files.ts';
import { fields, tryJson } from '../../base/text.ts';
import { type Home, statePath, type Workspace } from '../../config/workspace.ts';
import type { Store } from '../workspace/store.ts';
import { isFlocked } from './job-lock.ts';
import { type LeftoversEnded, type RunClaimed, type RunFinished, type RunStarted, runLedger } from './ledger.ts';
import { launchById } from './queries.ts';
import { inSpareFolder, spareFolders } from './spare-folder.ts';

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
  [statePath(workspace, 'aside'), ...spareFolders(workspace)].filter((folder) => allows(folder, fs.constants.R_OK));

function filesIn(folders: readonly string[], ending: string): string[] {
  const names = (folder: string): string[] => ifPresent(() => fs.readdirSync(folder)) ?? [];
  return folders
    .flatMap((folder) => names(folder).flatMap((name) => (name.endsWith(ending) ? path.join(folder, name) : [])))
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
