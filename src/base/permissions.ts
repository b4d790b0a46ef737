// What we write is for its owner alone, and for a group if the operator chose one. Each file is given its mode as it is
// made: the process's umask is never changed, since every job inherits it.
import fs from 'node:fs';
import path from 'node:path';
import { tryTo } from './errors.ts';

export const OWNER_ONLY = 0o600;
export const OWNER_ONLY_FOLDER = 0o700;

const [GROUP, OTHERS, SETGID] = [0o070, 0o007, 0o2000];

/** A umask of 022 or 002 opens a file to its owner's own group and to everybody else. Anything else was a choice. */
export function hasChosenGroup({ mode, uid, gid }: fs.Stats): boolean {
  // Root's own group says nothing of another user's file.
  const isOtherGroup = gid !== process.getgid?.() && (process.getuid?.() !== 0 || uid === 0);
  return (mode & GROUP) !== 0 && ((mode & OTHERS) === 0 || (mode & SETGID) !== 0 || isOtherGroup);
}

/** Only a member may hand a file to a group, and some file systems have no modes. The file then stays as it is. */
export function setAccess(file: string, mode: number, gid?: number): void {
  try {
    if (gid !== undefined) fs.chownSync(file, -1, gid);
    fs.chmodSync(file, mode);
  } catch {
    // It was made for its owner alone, or is not ours to change.
  }
}

/** Opens something new to the group that was chosen for its folder, as far as that folder is open to it. */
export function shareLikeFolder(file: string): void {
  const folder = fs.statSync(path.dirname(file));
  if (!hasChosenGroup(folder)) return;
  const mode = fs.statSync(file).isDirectory()
    ? OWNER_ONLY_FOLDER | (folder.mode & (GROUP | SETGID))
    : OWNER_ONLY | (folder.mode & 0o060);
  setAccess(file, mode, folder.gid);
}

function isInWorkspace(folder: string): boolean {
  const isHome = ['loopkeeper.yaml', 'state/write.lock'].some((sign) => fs.existsSync(path.join(folder, sign)));
  return isHome || (path.dirname(folder) !== folder && isInWorkspace(path.dirname(folder)));
}

/** Makes a folder and its parents. A new workspace takes no group from above: many a home folder has mode 750. */
export function makeFolder(given: string): void {
  const folder = path.resolve(given);
  const first = fs.mkdirSync(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
  if (first === undefined) return;
  const madeUpTo = (last: string): string[] =>
    last.length <= first.length ? [last] : [...madeUpTo(path.dirname(last)), last];
  for (const made of madeUpTo(folder)) ownLike(made);
  if (isInWorkspace(path.dirname(first))) for (const made of madeUpTo(folder)) shareLikeFolder(made);
}

/** Makes an empty file and its folder unless it is there, and says whether it did. */
export function makeFile(file: string): boolean {
  if (fs.existsSync(file)) return false;
  makeFolder(path.dirname(file));
  fs.closeSync(fs.openSync(file, 'a', OWNER_ONLY));
  ownLike(file);
  shareLikeFolder(file);
  return true;
}

/** Takes from a file what a umask gave. It keeps its own chosen group, or else that of the folder given as `within`. */
export function tighten(file: string, stats: fs.Stats, within: fs.Stats): void {
  const shared = [stats, within].find(hasChosenGroup);
  const mode = stats.mode & 0o7777 & ~(shared ? OTHERS : GROUP | OTHERS);
  if (mode !== (stats.mode & 0o7777)) setAccess(file, mode, shared?.gid === stats.gid ? undefined : shared?.gid);
}

export const isOpenToAll = ({ mode }: fs.Stats): boolean => (mode & OTHERS) !== 0;

// One command under sudo must not leave a workspace with files that its owner cannot use.

const IS_ROOT = process.getuid?.() === 0;

/** File times are coarser than the clock. */
const SINCE = Date.now() - process.uptime() * 1000 - 2000;

type Owner = Pick<fs.Stats, 'uid' | 'gid'>;

function give(file: string, { uid, gid }: Owner): void {
  try {
    const stats = fs.lstatSync(file);
    // A group that was chosen for it stays.
    if (stats.uid === 0) fs.lchownSync(file, uid, stats.gid === process.getgid?.() ? gid : -1);
  } catch {
    // It has gone, or its disk has no owners.
  }
}

/** Under root, gives something new to the owner of what it replaces, or else of its folder. */
export function ownLike(file: string, model?: Owner): void {
  const owner = IS_ROOT ? (model ?? fs.statSync(path.dirname(file))) : undefined;
  if (owner?.uid) give(file, owner);
}

/** Only what was made in this process's time, and links are not followed. */
function sweep(file: string, owner: Owner): void {
  const stats = fs.lstatSync(file, { throwIfNoEntry: false });
  if (stats?.uid === 0 && (stats.birthtimeMs || stats.ctimeMs) >= SINCE) give(file, owner);
  if (stats?.isDirectory()) for (const name of fs.readdirSync(file)) sweep(path.join(file, name), owner);
}

/** The net under `ownLike`, for what a restore, a backup or git makes: as this process ends, `folder` is gone through. */
export function handBackOnExit(home: string, folder: string): void {
  const owner = IS_ROOT ? fs.statSync(home, { throwIfNoEntry: false }) : undefined;
  if (!owner?.uid) return;
  // If this fails another command is changing it, and `doctor` names whatever is left.
  process.once('exit', () => tryTo(() => sweep(fs.realpathSync(folder), owner)));
}
