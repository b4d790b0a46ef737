import { auditInstructions, ownTargets } from '../../../adapters/instructions/audit.ts';
import { recordFindings } from '../../../adapters/instructions/record.ts';
import { openAlertBook } from '../../../alerts/book.ts';
import { breakerIsOn } from '../../../alerts/budget.ts';
import { checkBreaker } from '../../../alerts/gauges.ts';
import { count } from '../../../store/format.ts';
import type { Chore } from './chore.ts';

const breakerChore: Chore = async (store) => {
  if (!breakerIsOn(store.config)) return [];
  const book = await openAlertBook(store);
  const before = book.state.breaker?.trippedOn;
  checkBreaker(store, book);
  const after = book.state.breaker?.trippedOn;
  if (before === after) return [];
  return [after ? 'The circuit breaker halves the alert budget.' : 'The circuit breaker restores the alert budget.'];
};

const staleChore: Chore = async (store, signal) => {
  if (!store.config.stale) return [];
  const { findings } = await auditInstructions(store, ownTargets(store), signal);
  recordFindings(store, findings);
  return findings.length > 0
    ? [`The agent's instructions have ${count(findings.length, 'stale line')}: loopkeeper stale`]
    : [];
};

export const attentionChores: Chore[] = [breakerChore, staleChore];
