// Nothing changes without the operator hearing of it.
import { DAY } from '../../base/clock.ts';
import { hasNotifier } from '../../config/workspace.ts';
import { type ActionStore, isUndoable, kindNames } from './kinds/kinds.ts';
import type { Action } from './ledger.ts';
import { actionById } from './queries.ts';
import { headline } from './wording.ts';

/** Far enough back to make good a process that died between a change and its letter. */
const LOOK_BACK_MS = 8 * DAY;

/** An action that failed or was rolled back has an alert already. */
function automaticChanges(store: ActionStore): Action[] {
  const sql = 'SELECT id FROM actions WHERE kind IN (SELECT value FROM json_each(?)) AND applied_at > ? AND automatic';
  const kinds = kindNames(store).filter((kind) => !store.kinds[kind].isMessage);
  return store
    .all<{ id: string }>(`${sql} ORDER BY applied_seq`, JSON.stringify(kinds), store.now() - LOOK_BACK_MS)
    .flatMap(({ id }) => actionById(store, id) ?? [])
    .filter(({ state }) => state === 'applied' || state === 'kept');
}

function messageFor(store: ActionStore, action: Action): string {
  const warning = action.stages?.find(({ level }) => level === 'warn');
  const undo = isUndoable(store, action) ? ', or undo' : '';
  return `${headline(store, action)} went ahead by itself${warning ? ` (${warning.why})` : ''}. See: loopkeeper why ${action.id}${undo}.`;
}

/** Sends one letter for each automatic change that has had none. */
export async function tellApplied(store: ActionStore): Promise<void> {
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
