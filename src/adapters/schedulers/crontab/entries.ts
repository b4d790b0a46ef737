// What a scheduler has to start for a workspace, whichever scheduler it is.

import path from 'node:path';
import type { JobConfig } from '../../../config/schema.ts';
import { declaredJob, type Workspace } from '../../../config/workspace.ts';
import { BUILTIN_LOOPS, EXECUTIVE, isBuiltin, scheduleOf, WATCHDOG } from '../../../core/jobs/builtin-loops.ts';
import type { Tools } from './record.ts';
import type { Site } from './site.ts';

export type ScheduledJob = { job: string; schedule: string; settings: JobConfig };

/** A job with a schedule but no command is started by something else, and only watched here. */
export function scheduledJobs({ config, loops }: Pick<Workspace, 'config' | 'loops'>): ScheduledJob[] {
  const declared = Object.keys(config.jobs ?? {}).filter((job) => !isBuiltin(job));
  return [...declared, ...Object.keys(BUILTIN_LOOPS)].flatMap((job) => {
    const settings = declaredJob({ config }, job) ?? {};
    const schedule = scheduleOf(config, job);
    const isOurs = isBuiltin(job) || settings.command !== undefined || Object.hasOwn(loops, job);
    return schedule !== undefined && isOurs && settings.enabled !== false ? [{ job, schedule, settings }] : [];
  });
}

export const launcher = (tools: Tools, name: string): string[] => [
  tools.node,
  path.join(tools.launchers, `${name}.cjs`),
];

export function argvFor(
  { job, settings }: ScheduledJob,
  site: Site,
  tools: Tools,
  trigger: '--scheduled' | '--if-due',
): string[] {
  if (job === WATCHDOG) return [...launcher(tools, WATCHDOG), '--quiet', '--home', site.home];
  // A built-in loop is quiet by itself, and what it does say has to be mailed.
  const quiet = (isBuiltin(job) && job !== EXECUTIVE) || settings.quiet === false ? [] : ['--quiet'];
  return [...launcher(tools, 'loop-run'), job, trigger, ...quiet, '--home', site.home];
}
