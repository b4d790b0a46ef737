import { findByPrefix } from '../../base/id-prefix.ts';
import type { Store } from '../workspace/store.ts';
import type { Action } from './ledger.ts';
import { actionById, actionsByPrefix } from './queries.ts';

/** The action that an id or a unique prefix names. A repeat stands for the action that it joined. */
export function findAction(store: Store, typed: string): Action {
  const action = findByPrefix(typed, {
    noun: 'action',
    listedBy: 'loopkeeper proposals --all',
    startingWith: (prefix) => actionsByPrefix(store, prefix),
  });
  return (action.joins && actionById(store, action.joins)) || action;
}
