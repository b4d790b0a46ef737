// What the operator must hear of a backup, since nobody reads what a scheduled run prints.

import { count, figure, some } from '../../base/format.ts';
import { joinPresent, oneLine, sha256, shellWord } from '../../base/text.ts';
import { CONFIG_FILE } from '../../config/workspace.ts';
import type { LetterKind } from '../../core/alerts/events.ts';
import { tell, wasTold } from '../../core/alerts/tell.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { LeftOut } from './gather.ts';
import type { Loss } from './memory-loss.ts';
import { isLedger } from './scope.ts';

const MOST_NAMED = 20;

/** The same `about` is sent once in two months. */
async function send(store: Store, kind: LetterKind, about: string, name: string, lines: (string | false)[]) {
  const message = joinPresent('\n', lines);
  if (!store.dryRun) await tell(store, { kind, subject: subjectOf(about), name, message });
}

const subjectOf = (about: string): string => `backup ${sha256(about).slice(0, 16)}`;

/** `source` is what `loopkeeper restore` needs to find the backup that holds the memory. */
export async function tellMemoryLost(store: Store, loss: Loss, source: string[], fate: string): Promise<void> {
  const about = `lost ${source.join(' ')}`;
  if (await wasTold(store, 'memory-lost', subjectOf(about))) return;
  await send(store, 'memory-lost', about, 'memory has shrunk', [
    `${store.memory} has lost ${loss.files} of ${count(loss.ofFiles, 'file')}, and ${figure(loss.bytes)} of ${figure(loss.ofBytes)} bytes. ${fate}`,
    'To bring memory back and leave the ledgers as they are:',
    `loopkeeper restore ${source.map(shellWord).join(' ')} --home "$(mktemp -d)" --memory ${shellWord(store.memory)}`,
  ]);
}

export const tellMemoryMissing = (store: Store): Promise<void> =>
  send(store, 'memory-lost', `missing ${store.memory}`, 'memory has gone', [
    `The memory folder ${store.memory} is missing. No backup is made or removed until you mount or create it.`,
  ]);

export async function tellWithheld(store: Store, files: readonly string[]): Promise<void> {
  if (files.length === 0) return;
  await send(store, 'notice', `withheld ${files.join('\n')}`, 'files are left out of the backup', [
    `Left out of any backup that others could read, for a secret: ${oneLine(some(files, MOST_NAMED), 4000)}.`,
    'A private folder in backup.dir takes these files too. To send one, move its secret to .env.',
    files.includes(CONFIG_FILE) && `Meanwhile, ${CONFIG_FILE} goes only as a masked copy.`,
    files.some((file) => isLedger(store, file)) &&
      'A ledger cannot be edited. If its secret is in .env, replace that, and it goes again.',
  ]);
}

export async function tellGaps(store: Store, leftOut: readonly LeftOut[]): Promise<void> {
  const lines = leftOut.filter(({ gap }) => gap).map(({ path, why }) => `${oneLine(path, 200)}: ${why}`);
  if (lines.length === 0) return;
  await send(store, 'notice', `gaps ${lines.join('\n')}`, 'files are left out of the backup', [
    'No backup holds these:',
    ...lines.slice(0, MOST_NAMED),
    lines.length > MOST_NAMED && `and ${lines.length - MOST_NAMED} more, which "workspace-upkeep --dry-run" lists`,
  ]);
}
