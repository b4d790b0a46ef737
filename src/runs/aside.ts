// The lines of a run that the ledger could not take. They wait in files of their own, until a later command merges them.
import fs from 'node:fs';
import path from 'node:path';
import { iso } from '../store/clock.ts';
import { codeOf, messageOf } from '../store/errors.ts';
import { readBytes, replaceFile } from '../store/files.ts';
import { sha256 } from '../store/ledger.ts';
import { launchById } from '../store/ledgers/run-queries.ts';
import { type RunClaimed, type RunFinished, type RunStarted, runLedger } from '../store/ledgers/runs.ts';
import { realPath } from '../store/paths.ts';
import type { Store } from '../store/store.ts';
import { fields, tryJson } from '../store/text.ts';
import { type Home, statePath, type Workspace } from '../store/workspace.ts';

type Kept = RunStarted | RunClaimed | RunFinished;

/** In the order in which they are merged. */
const KEPT: readonly string[] = ['run.started', 'run.claimed', 'run.finished'] satisfies Kept['type'][];

/** For when the workspace's own disk is the trouble. Not $TMPDIR, which differs between cron and a shell. */
const SPARE = ['/var/tmp', '/tmp', '/dev/shm'].map((folder) => `${folder}/loopkeeper-${process.getuid?.()}`);

/** Anybody can make a folder of that name there. */
function isOurs(folder: string): boolean {
  const stats = fs.lstatSync(folder, { throwIfNoEntry: false });
  return stats?.isDirectory() === true && stats.uid === process.getuid?.() && (stats.mode & 0o077) === 0;
}

const within = (spare: string, { home }: Home): string => path.join(spare, sha256(realPath(home)).slice(0, 16));

/** Tries `work` in each spare folder until it succeeds. */
export function inSpareFolder<T>(workspace: Home, work: (folder: string) => T): T {
  let failure: unknown;
  for (const spare of SPARE) {
    try {
      fs.mkdirSync(spare, { recursive: true, mode: 0o700 });
      if (!isOurs(spare)) throw new Error(`${spare} is not private`);
      return work(within(spare, workspace));
    } catch (error) {
      failure ??= error;
    }
  }
  throw failure;
}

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

function foldersOf(workspace: Home): string[] {
  const spares = SPARE.filter((spare) => fs.existsSync(spare) && isOurs(spare));
  return [statePath(workspace, 'aside'), ...spares.map((spare) => within(spare, workspace))].filter(fs.existsSync);
}

const filesIn = (folders: readonly string[]): string[] =>
  folders
    .flatMap((folder) =>
      fs.readdirSync(folder).flatMap((name) => (/^\w.*\.json$/.test(name) ? path.join(folder, name) : [])),
    )
    .sort((a, b) => (path.basename(a) < path.basename(b) ? -1 : 1));

/** A line that the ledger has already, as after a crash in mid-merge, is not added again. */
export function mergeAside(store: Store): void {
  if (store.isAside || filesIn(foldersOf(store)).length === 0) return;
  store.transact(() => {
    const folders = foldersOf(store);
    for (const file of filesIn(folders)) {
      const event = fields(tryJson(String(readBytes(file))));
      if (!KEPT.includes(String(event.type)) || typeof event.run !== 'string' || typeof event.job !== 'string')
        continue;
      const known = launchById(store, event.run);
      if (!known || (known.type === 'run.started' && event.type === 'run.finished'))
        store.append(runLedger, event as Kept);
      if (!store.dryRun) fs.rmSync(file, { force: true });
    }
    if (!store.dryRun) removeIfEmpty([...folders, ...SPARE.filter(isOurs)]);
  });
}

function removeIfEmpty(folders: readonly string[]): void {
  for (const folder of folders) {
    try {
      fs.rmdirSync(folder);
    } catch (error) {
      if (!codeOf(error)) throw error;
    }
  }
}
