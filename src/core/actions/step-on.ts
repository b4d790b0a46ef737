// A further step on an action that is on record, whether the operator takes it or a loop.
import { configuredHost } from '../../adapters/hosts/hosts.ts';
import { fault, refusal } from '../../base/errors.ts';
import type { Store } from '../workspace/store.ts';
import { type ApplyContext, isHosted, openApplyContext } from './apply-context.ts';
import { writeJournal } from './journal.ts';
import { type ActionStore, handlerFor, isUndoable } from './kinds/kinds.ts';
import { type Action, type Decision, stateText } from './ledger.ts';
import { enact, isBusy, reconcile, type Step } from './lifecycle.ts';
import { findAction, IN_FORCE } from './queries.ts';
import { headline } from './wording.ts';

export function standsAs(store: ActionStore, action: Action): string {
  return `${action.id} (${headline(store, action)}) is ${stateText(action.state)}: ${action.why}`;
}

/** Takes a step on an action as it stands under the write lock, and gives the action after it. */
export async function stepOn(
  store: Store,
  prefix: string,
  needsHost: boolean,
  choose: (context: ApplyContext, action: Action) => Step | undefined,
): Promise<Action> {
  const found = findAction(store, prefix);
  const hosted = isHosted(found) && (needsHost || found.intent !== undefined);
  const context = await openApplyContext(store, hosted ? configuredHost(store) : undefined);
  if (context.faults[0]) throw fault(`${context.faults[0]}\n${found.id} is as it was.`);
  reconcile(context);
  try {
    await enact(context, () => {
      const action = findAction(store, found.id);
      if (isBusy(context, action))
        throw refusal(`Another change to ${action.target} is under way. Try again in a moment.`);
      return choose(context, action);
    });
  } finally {
    writeJournal(context.store);
  }
  if (context.faults[0]) throw fault(context.faults[0]);
  return findAction(store, found.id);
}

/** The step that takes an action back, unless that has been done. Throws when it cannot be. */
export function reversal(
  context: ApplyContext,
  action: Action,
  to: 'undone' | 'rolled_back',
  decision: Decision,
): Step | undefined {
  const { store } = context;
  if (action.state === 'undone' || action.state === to) return undefined;
  if (!IN_FORCE.includes(action.state)) throw refusal(`There is nothing to undo. ${standsAs(store, action)}.`);
  if (!isUndoable(store, action)) {
    const lacks = handlerFor(store, action)?.undo ? `, since policy.${action.kind}.handler.undo is not set` : '';
    throw refusal(`${action.id} (${headline(store, action)}) has run, and cannot be undone${lacks}.`);
  }
  return { action, to, decision: { ...decision, ...handlerFor(store, action)?.beforeUndo?.(context, action) } };
}
