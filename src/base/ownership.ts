// One command under sudo must not leave a workspace with files that its owner cannot use.
import fs from 'node:fs';
import path from 'node:path';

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
  process.once('exit', () => {
    try {
      if (fs.existsSync(folder)) sweep(fs.realpathSync(folder), owner);
    } catch {
      // Another command is changing it, and `doctor` names whatever is left.
    }
  });
}
