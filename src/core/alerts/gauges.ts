// What the alert budget takes from the other ledgers: the tempo, and the decisions that feed the breaker.

import { dateAt } from '../../base/clock.ts';
import { messageOf } from '../../base/errors.ts';
import { loadAll } from '../../config/features.ts';
import type { Workspace } from '../../config/workspace.ts';
import { linesAfter } from '../actions/queries.ts';
import { openStore, type Store } from '../workspace/store.ts';
import type { AlertBook } from './book.ts';
import { BREAKER_MEMORY_MS, breakerEvents, withDecisions } from './breaker.ts';
import { breakerIsOn } from './budget.ts';

/** Makes the breaker's checks that are owed. Done twice in a day, it does nothing the second time. */
export function checkBreaker(store: Store, book: AlertBook): void {
  const { config, now } = store;
  if (!breakerIsOn(config) || book.state.breaker?.day === dateAt(now(), config.timezone)) return;
  const decisions = linesAfter(store, 0, now() - BREAKER_MEMORY_MS)
    .filter(({ by, type }) => by === 'operator' && type !== 'action.overridden')
    .map(({ id, ts }) => ({ action: id, at: Date.parse(ts) }));
  book.update(({ breaker, asks }) => breakerEvents(config, breaker, withDecisions(asks, decisions), now()));
}

/** Brings the breaker up to date and gives the tempo. Without an index the breaker stands and the tempo is 1. */
export async function gauge(workspace: Workspace, book: AlertBook): Promise<number> {
  let store: Store | undefined;
  try {
    store = await openStore(workspace);
    checkBreaker(store, book);
    const factors = await loadAll(store.features.alertTempo);
    const opened = store;
    return factors.reduce((tempo, factor) => tempo * factor(opened), 1);
  } catch (error) {
    workspace.warn(`The alert budget goes without its tempo gates for now: ${messageOf(error)}`);
    return 1;
  } finally {
    store?.close();
  }
}
