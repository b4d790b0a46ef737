// A private place for a workspace's few small files, for when its own disk is the trouble.
import fs from 'node:fs';
import path from 'node:path';
import { ownLike } from '../../base/ownership.ts';
import { realPath } from '../../base/paths.ts';
import { makeFolder } from '../../base/permissions.ts';
import { sha256 } from '../../base/text.ts';
import type { Home } from '../../config/workspace.ts';

/** Not $TMPDIR, which differs between cron and a shell. */
const PLACES = ['/var/tmp', '/tmp', '/dev/shm'];

/** Root uses the folders of the workspace's owner, who is the one to look there later. */
function ownerOf({ home }: Home): Pick<fs.Stats, 'uid' | 'gid'> {
  const self = { uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 };
  return (self.uid === 0 && fs.statSync(home, { throwIfNoEntry: false })) || self;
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
export function spareFolders(workspace: Home): string[] {
  const { uid } = ownerOf(workspace);
  const parents = parentsFor(uid).filter((parent) => fs.existsSync(parent) && isPrivateTo(uid, parent));
  return parents.map((parent) => within(parent, workspace)).filter(fs.existsSync);
}
