// What a scheduler has to start for a workspace, whichever scheduler it is.

import path from 'node:path';
import { type BuiltinLoop, builtinLoop, isAgent, isBuiltin, scheduleOf } from '../../../config/features.ts';
import { isEnabled, JOB } from '../../../config/keys/job.ts';
import type { JobConfig } from '../../../config/schema.ts';
import { declaredJob, type Workspace } from '../../../config/workspace.ts';
import type { Tools } from './record.ts';
import type { Site } from './site.ts';

export type ScheduledJob = { job: string; schedule: string; settings: JobConfig; builtin?: BuiltinLoop };

/** A job with a schedule but no command is started by something else, and only watched here. */
export function scheduledJobs(workspace: Pick<Workspace, 'config' | 'agents' | 'features'>): ScheduledJob[] {
  const { config, features } = workspace;
  const declared = Object.keys(config.jobs ?? {}).filter((job) => !isBuiltin(workspace, job));
  return [...declared, ...Object.keys(features.loops)].flatMap((job) => {
    const settings = declaredJob(workspace, job) ?? {};
    const schedule = scheduleOf(workspace, job);
    const builtin = builtinLoop(workspace, job);
    const isOurs = builtin || settings.command !== undefined || isAgent(workspace, job);
    return schedule !== undefined && isOurs && isEnabled(settings) ? [{ job, schedule, settings, builtin }] : [];
  });
}

export const launcher = (tools: Tools, name: string): string[] => [
  tools.node,
  path.join(tools.launchers, `${name}.cjs`),
];

export function argvFor(
  { job, settings, builtin }: ScheduledJob,
  site: Site,
  tools: Tools,
  trigger: '--scheduled' | '--if-due',
): string[] {
  if (builtin?.isWatchdog) return [...launcher(tools, job), '--quiet', '--home', site.home];
  // A built-in loop is quiet by itself, and what it does say has to be mailed.
  const quiet = (builtin && !builtin.printsReport) || !(settings.quiet ?? JOB.defaults.quiet) ? [] : ['--quiet'];
  return [...launcher(tools, 'loop-run'), job, trigger, ...quiet, '--home', site.home];
}
