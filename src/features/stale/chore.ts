import { messageOf, usageError } from '../../base/errors.ts';
import { count } from '../../base/format.ts';
import type { Chore } from '../../kit/feature.ts';
import { auditInstructions, lacksInstructions, ownTargets } from './audit.ts';
import { recordFindings } from './record.ts';

/** A folder without instructions has none that are stale. A path that is not there is a mistake, and so a fault. */
export const findStaleLines: Chore = async (store, signal) => {
  if (!store.config.stale) return [];
  const bare = ownTargets(store).filter(lacksInstructions);
  const targets = ownTargets(store).filter((target) => !bare.includes(target));
  const { findings } = await auditInstructions(store, targets, signal).catch((error) => {
    throw usageError(`The nightly check of instructions failed. stale.paths says what it reads. ${messageOf(error)}`);
  });
  recordFindings(store, findings);
  return [
    ...bare.map((folder) => `${folder} has no CLAUDE.md or AGENTS.md to check. stale.paths says where to look.`),
    ...(findings.length > 0
      ? [`The agent's instructions have ${count(findings.length, 'stale line')}: loopkeeper stale`]
      : []),
  ];
};
