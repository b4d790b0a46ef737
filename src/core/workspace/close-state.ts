// Closing state/ to other users, where an earlier release or a copy has left it open.
import fs from 'node:fs';
import path from 'node:path';
import { codeOf } from '../../base/errors.ts';
import { hasChosenGroup, isOpenToAll, tighten } from '../../base/permissions.ts';

/** Links are not followed. A folder stays open while it is the way to a file that has a group of its own. */
function closeTree(file: string, above: fs.Stats): 'closed' | 'leads-to-a-group' {
  const stats = fs.lstatSync(file, { throwIfNoEntry: false });
  if (!stats || stats.isSymbolicLink()) return 'closed';
  const isShared = hasChosenGroup(stats);
  if (stats.isDirectory() && isOpenToAll(stats)) {
    const within = isShared ? stats : above;
    const results = fs.readdirSync(file).map((name) => closeTree(path.join(file, name), within));
    if (results.includes('leads-to-a-group') && !hasChosenGroup(within)) return 'leads-to-a-group';
  }
  tighten(file, stats, above);
  return isShared ? 'leads-to-a-group' : 'closed';
}

/** All of an open state/ is closed, once. After that only our own record is looked at, which costs a start next to nothing. */
export function closeState(state: string, ledgerFiles: readonly string[]): void {
  try {
    const stats = fs.statSync(state);
    if (isOpenToAll(stats)) closeTree(fs.realpathSync(state), fs.statSync(path.dirname(state)));
    else for (const name of [...ledgerFiles, 'loop.db', 'archive']) closeTree(path.join(state, name), stats);
  } catch (error) {
    // A folder in it that is another user's is no reason to stop a job.
    if (!codeOf(error)) throw error;
  }
}
