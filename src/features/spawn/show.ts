// Spawns as the operator and other programs see them.
import { usageError } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import { reapOrphans } from '../../core/runs/orphans.ts';
import type { Store } from '../../core/workspace/store.ts';
import { folderOf } from './folder.ts';
import { isOpen, type Spawn, type SpawnState } from './ledger.ts';
import { isLive } from './poll.ts';
import { newestSpawns, spawnById } from './queries.ts';
import { readResult } from './result.ts';

export type SpawnView = Omit<Spawn, 'state' | 'digest' | 'boot' | 'worker'> & {
  state: SpawnState | 'orphaned';
  folder: string;
};

export function spawnView(spawn: Spawn, state: SpawnView['state'] = spawn.state): SpawnView {
  const { digest: _digest, boot: _boot, worker: _worker, ...shown } = spawn;
  return { ...shown, state, folder: folderOf(spawn.id) };
}

const asItIs = (store: Store, spawn: Spawn): SpawnView =>
  spawnView(spawn, isOpen(spawn) && !isLive(store, spawn) ? 'orphaned' : spawn.state);

/** Newest first. Give this and `showSpawn` a dry-run store: they show dead runs as dead without recording them. */
export function listSpawns(store: Store, most: number): SpawnView[] {
  reapOrphans(store);
  return newestSpawns(store, most).map((spawn) => asItIs(store, spawn));
}

/** `text` is the result so far: redacted, and untrusted. */
export function showSpawn(store: Store, id: string): SpawnView & { text: string | null } {
  reapOrphans(store);
  const spawn = spawnById(store, id);
  if (!spawn) throw usageError(`No spawn has the id "${oneLine(id, 80)}". "loopkeeper spawn list" shows them.`);
  const result = readResult(store, spawn);
  return { ...asItIs(store, spawn), text: result ? store.redact(result.text) : null };
}
