// Nothing changes without the operator hearing of it.
import { DAY } from '../../base/clock.ts';
import { hasNotifier } from '../../config/workspace.ts';
import type { Store } from '../workspace/store.ts';
import { isUndoable, KINDS } from './kinds/kinds.ts';
import type { Action } from './ledger.ts';
import { headline } from './proposal.ts';
import { actionById } from './queries.ts';

/** Far enough back to make good a process that died between a change and its letter. */
const LOOK_BACK_MS = 8 * DAY;

/** A `notify` is its own message, and an action that failed or was rolled back has an alert already. */
function automaticChanges(store: Store): Action[] {
  const sql = 'SELECT id FROM actions WHERE kind IN (SELECT value FROM json_each(?)) AND applied_at > ? AND automatic';
  const kinds = KINDS.filter((kind) => kind !== 'notify');
  return store
    .all<{ id: string }>(`${sql} ORDER BY applied_seq`, JSON.stringify(kinds), store.now() - LOOK_BACK_MS)
    .flatMap(({ id }) => actionById(store, id) ?? [])
    .filter(({ state }) => state === 'applied' || state === 'kept');
}

function messageFor(store: Store, action: Action): string {
  const warning = action.stages?.find(({ level }) => level === 'warn');
  const undo = isUndoable(store, action) ? ', or undo' : '';
  return `${headline(action)} went ahead by itself${warning ? ` (${warning.why})` : ''}. See: loopkeeper why ${action.id}${undo}.`;
}

/** Sends one letter for each automatic change that has had none. */
export async function tellApplied(store: Store): Promise<void> {
  const changes = store.dryRun ? [] : automaticChanges(store);
  if (changes.length === 0) return;
  const { fileLetters, sendDue } = await import('../alerts/tell.ts');
  const book = await fileLetters(
    store,
    changes.map((action) => ({
      kind: 'notice',
      subject: `${action.id} applied`,
      name: action.target,
      message: messageFor(store, action),
    })),
  );
  // Our stderr may lead to the agent that asked for the change. The watchdog's leads to cron's mail.
  if (hasNotifier(store)) await sendDue(store, book);
}
