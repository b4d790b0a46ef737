import { DAY } from '../../base/clock.ts';
import { count } from '../../base/format.ts';
import type { Workspace } from '../../config/workspace.ts';
import type { Store } from '../workspace/store.ts';
import { type ApplyContext, transactOn } from './apply-context.ts';
import { handlerFor } from './kinds/kinds.ts';
import { type Action, type Change, subjectOf } from './ledger.ts';
import { isBusy, record, type Step } from './lifecycle.ts';
import { actionsIn } from './queries.ts';

const DEFAULT_EXPIRE_DAYS = 14;

const expireDays = ({ config }: Workspace): number => config.review?.expireDays ?? DEFAULT_EXPIRE_DAYS;

export const expiryOf = (workspace: Workspace, pending: Action): number =>
  Date.parse(pending.ts) + expireDays(workspace) * DAY;

/** What waits for the operator. One that has expired no longer does, even before that is recorded. */
export function waitingActions(store: Store): Action[] {
  const isWaiting = (action: Action): boolean => action.state === 'pending' || action.by === 'operator';
  return actionsIn(store, 'pending', 'applying').filter(
    (action) => isWaiting(action) && store.now() < expiryOf(store, action),
  );
}

/** The step that ends a pending action which has waited too long, or which the world has moved past. */
export function lapse(context: ApplyContext, action: Action): Step | undefined {
  const { store } = context;
  if (store.now() >= expiryOf(store, action)) {
    const why = `nobody decided within ${count(expireDays(store), 'day')} (review.expireDays)`;
    return { action, to: 'expired', decision: { by: 'policy', why } };
  }
  const check = handlerFor(action)?.check(context, action);
  return check?.verdict === 'stale'
    ? { action, to: 'superseded', decision: { by: 'policy', why: check.why } }
    : undefined;
}

/** With `like`, only those on the same subject. */
export function closeLapsed(context: ApplyContext, like?: Change): void {
  transactOn(context, () => {
    const pending = actionsIn(context.store, 'pending').filter(
      (action) => (!like || subjectOf(action) === subjectOf(like)) && !isBusy(context, action),
    );
    for (const step of pending.flatMap((action) => lapse(context, action) ?? [])) record(context.store, step);
  });
}
