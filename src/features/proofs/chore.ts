import { DAY } from '../../base/clock.ts';
import { count } from '../../base/format.ts';
import { statePath, thisDay } from '../../config/workspace.ts';
import { tell, wasTold } from '../../core/alerts/tell.ts';
import { ledgersIn } from '../../core/workspace/ledgers.ts';
import { today } from '../../core/workspace/memory.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { Chore } from '../../kit/feature.ts';
import { archiveOldLines } from './archive.ts';
import { type Checkpoint, noteOf } from './checkpoint.ts';
import { latestCheckpoint } from './checkpoints.ts';
import { LEDGERS } from './config.ts';
import { sealLedgers } from './seal.ts';

export const sealDaily: Chore = async (store) => {
  const { start, end } = thisDay(store);
  const sealedAt = Date.parse(latestCheckpoint(store)?.at ?? '');
  const { sendCheckpoint } = { ...LEDGERS.defaults, ...store.config.ledgers };
  const isToSend = sendCheckpoint && !(await wasTold(store, 'checkpoint', today(store)));
  const isDue = isToSend || !(sealedAt >= start && sealedAt < end);
  if (!isDue || ledgersIn(store).length === 0) return [];

  const { checkpoint, isNew, added } = sealLedgers(store);
  const [sealed, sent] = store.dryRun ? ['Would seal', 'Would hand'] : ['Sealed', 'Handed'];
  if (isToSend && !store.dryRun) await send(store, checkpoint);
  return [
    ...(isNew ? [`${sealed} ${count(added, 'new line')} in checkpoint ${checkpoint.number}.`] : []),
    ...(isToSend ? [`${sent} checkpoint ${checkpoint.number} to the notifier.`] : []),
  ];
};

function send(store: Store, checkpoint: Checkpoint): Promise<unknown> {
  const message = `Keep this. "loopkeeper verify FILE" holds the ledgers against it.\n\n${noteOf(checkpoint)}`;
  return tell(store, { kind: 'checkpoint', subject: today(store), name: `checkpoint ${checkpoint.number}`, message });
}

/** Only when asked for: a script that reads the ledger's own file would go on working, and count too little. */
export const archiveLedgers: Chore = async (store, signal) => {
  const { archive, archiveAfterDays } = { ...LEDGERS.defaults, ...store.config.ledgers };
  if (!archive || store.configProblem) return [];
  const done: string[] = [];
  for (const name of ledgersIn(store)) {
    const before = store.now() - archiveAfterDays * DAY;
    const made = await archiveOldLines(store, statePath(store, name), { before, signal });
    if (made.length === 0) continue;
    const range = `lines ${made[0]?.first} to ${made.at(-1)?.last} of ${name}`;
    done.push(`${store.dryRun ? 'Would move' : 'Moved'} ${range} to ${count(made.length, 'archive')}.`);
  }
  return done;
};
