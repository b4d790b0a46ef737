// Telling today's memory about every spawn that starts, ends or is refused.
import { wallMinute, type Zone } from '../../base/clock.ts';
import { messageOf } from '../../base/errors.ts';
import { duration } from '../../base/format.ts';
import { type Part, toMarkdown } from '../../base/markdown.ts';
import { thisDay, type Workspace } from '../../config/workspace.ts';
import { addToDailyMemory } from '../../core/workspace/memory.ts';
import type { Store } from '../../core/workspace/store.ts';
import { folderOf } from './folder.ts';
import type { SpawnRefusal } from './kinds.ts';
import { type Spawn, spawnLedger } from './ledger.ts';
import { spawnById, wasRefusedDuring } from './queries.ts';

type Asked = Pick<Spawn, 'id' | 'summary' | 'digest'> & { kind?: string };

export function startReport({ id, kind, summary, deadline }: Spawn, zone: Zone, usualMs?: number): Part {
  const usual = usualMs === undefined ? '' : `in about ${duration(usualMs)}, and `;
  const items = [
    [`${id} (${kind}): ${summary}`],
    [`The result goes to ${folderOf(id)}/ and to the day's memory.`],
    [`Expect it ${usual}by ${wallMinute(Date.parse(deadline), zone)} at the latest.`],
  ];
  return { title: 'Spawn started', items };
}

function refusalReport({ kind, summary }: Asked, why: string): Part {
  return { title: 'Spawn not started', items: [[`Task${kind ? ` for ${kind}` : ''}: ${summary}`], [`Why: ${why}`]] };
}

export function endReport({ id, kind, summary, state, why, result, branch }: Spawn, excerpt?: string): Part {
  const lines = [
    `${id} (${kind}): ${summary}`,
    why && `Why: ${why}`,
    result ? `Result: ${result}` : 'It left no result.',
    excerpt && `It begins: ${excerpt}`,
    branch && `Branch: ${branch.name} in ${branch.repo}`,
  ];
  return { title: `Spawn ${state}`, items: lines.flatMap((line) => (line ? [[line]] : [])) };
}

/** The ledger has the fact by now, so a memory that cannot be written is a warning and undoes nothing. */
export function report(workspace: Workspace, id: string, part: Part): void {
  try {
    addToDailyMemory(workspace, ['spawn', id], toMarkdown([part], '##'));
  } catch (error) {
    workspace.warn(`${id} is not in today's memory: ${messageOf(error)}`);
  }
}

/** A caller that asks every minute hears no each time, but the same no is written down once a day. */
export function refuse(store: Store, asked: Asked, reason: string): SpawnRefusal {
  const { id, kind, summary, digest } = asked;
  const why = store.redact(reason);
  store.transact(() => {
    const isRepeat = wasRefusedDuring(store, digest, why, thisDay(store));
    if (isRepeat && spawnById(store, id)?.state !== 'queued') return;
    store.append(spawnLedger, { type: 'spawn.refused', spawn: id, kind, why, summary, digest });
    report(store, id, refusalReport(asked, why));
  });
  return { refused: why };
}
