import { openAlertBook } from '../../core/alerts/book.ts';
import { breakerIsOn } from '../../core/alerts/budget.ts';
import { checkBreaker } from '../../core/alerts/gauges.ts';
import type { Chore } from '../../kit/feature.ts';

export const updateBreaker: Chore = async (store) => {
  if (!breakerIsOn(store.config)) return [];
  const book = await openAlertBook(store);
  const before = book.state.breaker?.trippedOn;
  checkBreaker(store, book);
  const after = book.state.breaker?.trippedOn;
  if (before === after) return [];
  const verb = after ? 'halve' : 'restore';
  return [`The circuit breaker ${store.dryRun ? `would ${verb}` : `${verb}s`} the alert budget.`];
};
