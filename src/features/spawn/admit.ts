// Whether one more spawn may start: a pure function of the limits and those that are running.

import { count, some } from '../../base/format.ts';
import type { Config } from '../../config/schema.ts';
import { SPAWN } from './config.ts';
import { spawnJobName } from './job.ts';
import type { SpawnKind, SpawnRefusal } from './kinds.ts';
import type { Spawn } from './ledger.ts';

type Facts = {
  kind: SpawnKind;
  digest: string;
  depth: number;
  running: readonly Pick<Spawn, 'id' | 'kind' | 'digest' | 'job'>[];
  /** Of this kind. */
  spawnedToday: number;
};

/** Gives the job that the spawn's Run is to go under. */
export function admitSpawn({ spawn }: Config, facts: Facts): { job: string } | SpawnRefusal {
  const { kind, digest, depth, running, spawnedToday } = facts;
  const { maxRunning, maxDepth } = { ...SPAWN.defaults, ...spawn };
  const ofKind = running.filter((other) => other.kind === kind.name);
  const busy = (others: Facts['running']): string => {
    const ids = others.map(({ id }) => id);
    return `${count(ids.length, 'spawn is', 'spawns are')} running${ids.length > 0 ? ` (${some(ids, 4)})` : ''}`;
  };

  const twin = ofKind.find((other) => other.digest === digest);
  if (twin) return { refused: `${twin.id} is already running the same task.` };
  if (depth > maxDepth)
    return { refused: `it would make a chain of ${depth} spawns, and spawn.maxDepth is ${maxDepth}. Do it inline.` };
  if (kind.maxDailyRuns !== undefined && spawnedToday >= kind.maxDailyRuns)
    return { refused: `${kind.name} has had ${count(spawnedToday, 'spawn')} today, which is its maxDailyRuns.` };
  if (ofKind.length >= kind.maxRunning)
    return { refused: `${busy(ofKind)}, and ${kind.name} runs at most ${kind.maxRunning} at once. Try again later.` };
  if (running.length >= maxRunning)
    return { refused: `${busy(running)}, and spawn.maxRunning is ${maxRunning}. Try again later.` };

  let slot = 1;
  while (ofKind.some(({ job }) => job === spawnJobName(kind.name, slot))) slot += 1;
  return { job: spawnJobName(kind.name, slot) };
}
