import fs from 'node:fs';
import { resolvePath } from '../../base/paths.ts';
import { configPath } from '../../config/workspace.ts';
import type { Store } from '../../core/workspace/store.ts';
import { auditInstructions, type InstructionAudit, ownTargets } from './audit.ts';
import { entryPoints } from './load.ts';
import { recordFindings } from './record.ts';

/** `here` is the folder to try before the workspace's own, when no paths are given. */
type StaleRequest = { paths?: readonly string[]; here?: string; maxBytes?: number };

function targetsOf(store: Store, { paths = [], here }: StaleRequest, hasWorkspace: boolean): string[] {
  if (paths.length > 0) return paths.map((each) => resolvePath(each, store.cwd, store.env));
  if (here === undefined || (hasWorkspace && here === store.home)) return ownTargets(store);
  return entryPoints(here).length > 0 || !(hasWorkspace && store.config.stale) ? [here] : ownTargets(store);
}

/** Only an audit of the workspace's own instructions is `recorded`: another project's are no business of its loops. */
export async function findStale(
  store: Store,
  request: StaleRequest = {},
): Promise<InstructionAudit & { recorded: boolean }> {
  const hasWorkspace = fs.existsSync(configPath(store));
  const targets = targetsOf(store, request, hasWorkspace);
  const { maxBytes } = request;
  const config = maxBytes ? { ...store.config, stale: { ...store.config.stale, maxBytes } } : store.config;
  const audit = await auditInstructions({ ...store, config }, targets);
  const isOwn = hasWorkspace && !maxBytes && ownTargets(store).sort().join('\0') === targets.sort().join('\0');
  if (isOwn) recordFindings(store, audit.findings);
  return { ...audit, recorded: isOwn && !store.dryRun };
}
