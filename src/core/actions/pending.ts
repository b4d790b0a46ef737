// The actions that wait for the operator, and what can be done about each.
import { DAY } from '../../base/clock.ts';
import { REVIEW } from '../../config/keys/policy.ts';
import type { Workspace } from '../../config/workspace.ts';
import type { Store } from '../workspace/store.ts';
import { type ActionStore, kindOf } from './kinds/kinds.ts';
import type { Action, Proposal } from './ledger.ts';
import { actionsIn } from './queries.ts';

export const expireDays = ({ config }: Workspace): number => config.review?.expireDays ?? REVIEW.defaults.expireDays;

export const expiryOf = (workspace: Workspace, pending: Action): number =>
  Date.parse(pending.ts) + expireDays(workspace) * DAY;

/** What waits for the operator. One that has expired no longer does, even before that is recorded. */
export function waitingActions(store: Store): Action[] {
  const isWaiting = (action: Action): boolean => action.state === 'pending' || action.by === 'operator';
  return actionsIn(store, 'pending', 'applying').filter(
    (action) => isWaiting(action) && store.now() < expiryOf(store, action),
  );
}

/** Why only the operator's own hand can make it under this config, and how. It calls no host. */
export function onlyByHand(store: ActionStore, action: Proposal): string | undefined {
  const kind = kindOf(store, action);
  return kind?.unable?.(store.config) ?? kind?.byHand?.(store, action);
}

/** What the operator can do about an action that waits. */
export function howToDecide(store: ActionStore, action: Proposal): string {
  const manual = onlyByHand(store, action);
  return manual ? `${manual}; "loopkeeper deny ${action.id}" closes it` : `loopkeeper approve ${action.id}, or deny`;
}
