// What to do with one skill, from three versions of each file: the source's, the target's, and the last one synced.

/** Each file's hash, by its path within the skill. */
type Hashes = ReadonlyMap<string, string>;

/** In place of a hash, where the target has a folder or a dead link under the file's name. */
export const OBSTACLE = 'obstacle';

export type SyncPlan = {
  write: string[];
  remove: string[];
  /** The operator changed or deleted these, and the source has nothing newer. */
  kept: string[];
  /** Both sides changed these, or the operator had them before any sync. */
  conflicts: string[];
};

export function planSync(source: Hashes, target: Hashes, synced: Hashes): SyncPlan {
  const plan: SyncPlan = { write: [], remove: [], kept: [], conflicts: [] };
  for (const file of new Set([...source.keys(), ...synced.keys()])) {
    const [theirs, ours, base] = [source.get(file), target.get(file), synced.get(file)];
    if (theirs === ours) continue;
    if (ours === base) plan[theirs ? 'write' : 'remove'].push(file);
    else plan[theirs === base || !theirs ? 'kept' : 'conflicts'].push(file);
  }
  return plan;
}
