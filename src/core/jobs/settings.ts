import { isAgent, isBuiltin } from '../../config/features.ts';
import type { JobConfig } from '../../config/schema.ts';
import { declaredJob, type Workspace } from '../../config/workspace.ts';

type Settings = Pick<Workspace, 'config' | 'agents' | 'features'>;

/** It runs a program of the operator's, and is not one of our loops, which count their own calls. */
export const isCommandJob = (workspace: Settings, job: string): boolean =>
  !isAgent(workspace, job) && (!isBuiltin(workspace, job) || declaredJob(workspace, job)?.command !== undefined);

/** What a job declares, over the `defaults` that every command job has, also one that is not in the config. */
export function settingsOf(workspace: Settings, job: string): JobConfig {
  const [own = {}, { defaults }] = [declaredJob(workspace, job), workspace.config];
  if (!defaults || !isCommandJob(workspace, job)) return own;
  return { ...defaults, ...Object.fromEntries(Object.entries(own).filter(([, value]) => value !== undefined)) };
}
