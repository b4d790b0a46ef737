import { auditInstructions, ownTargets } from '../../../adapters/instructions/audit.ts';
import { recordFindings } from '../../../adapters/instructions/record.ts';
import { messageOf, usageError } from '../../../store/errors.ts';
import { count } from '../../../store/format.ts';
import type { Chore } from './chore.ts';

export const findStaleLines: Chore = async (store, signal) => {
  if (!store.config.stale) return [];
  const { findings } = await auditInstructions(store, ownTargets(store), signal).catch((error) => {
    throw usageError(`The nightly check of instructions failed. stale.paths says what it reads. ${messageOf(error)}`);
  });
  recordFindings(store, findings);
  return findings.length > 0
    ? [`The agent's instructions have ${count(findings.length, 'stale line')}: loopkeeper stale`]
    : [];
};
