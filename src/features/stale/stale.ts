import fs from 'node:fs';
import { messageOf, usageError } from '../../base/errors.ts';
import { resolvePath } from '../../base/files.ts';
import { count } from '../../base/format.ts';
import { configPath } from '../../config/workspace.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { Chore } from '../../kit/feature.ts';
import { auditInstructions, type InstructionAudit, lacksInstructions, ownTargets } from './audit.ts';
import { recordFindings } from './finding.ts';
import { entryPoints } from './load.ts';

/** `here` is the folder to try before the workspace's own, when no paths are given. */
type StaleRequest = { paths?: readonly string[]; here?: string; maxBytes?: number };
type RecordedAudit = InstructionAudit & { recorded: boolean };

function targetsOf(store: Store, { paths = [], here }: StaleRequest, hasWorkspace: boolean): string[] {
  if (paths.length > 0) return paths.map((each) => resolvePath(each, store.cwd, store.env));
  if (here === undefined || (hasWorkspace && here === store.home)) return ownTargets(store);
  return entryPoints(here).length > 0 || !(hasWorkspace && store.config.stale) ? [here] : ownTargets(store);
}

/** Only an audit of the workspace's own instructions is `recorded`: another project's are no business of its loops. */
export async function findStale(store: Store, request: StaleRequest = {}): Promise<RecordedAudit> {
  const hasWorkspace = fs.existsSync(configPath(store));
  const targets = targetsOf(store, request, hasWorkspace);
  const { maxBytes } = request;
  const config = maxBytes ? { ...store.config, stale: { ...store.config.stale, maxBytes } } : store.config;
  const audit = await auditInstructions({ ...store, config }, targets);
  const isOwn = hasWorkspace && !maxBytes && ownTargets(store).sort().join('\0') === targets.sort().join('\0');
  if (isOwn) recordFindings(store, audit.findings);
  return { ...audit, recorded: isOwn && !store.dryRun };
}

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
