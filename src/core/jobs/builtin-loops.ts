import type { Config } from '../../config/schema.ts';

/** `jobs.<name>` in the config changes a loop's schedule or disables it. One that calls a model is off until then. */
export const BUILTIN_LOOPS: Record<string, { schedule: string; callsModel: boolean; oncePerDay?: true }> = {
  'self-improve': { schedule: '0 3 * * 0', callsModel: true, oncePerDay: true },
  'budget-audit': { schedule: '0 4 * * 1', callsModel: false },
  'memory-curator': { schedule: '0 4 * * 6', callsModel: false, oncePerDay: true },
  'workspace-upkeep': { schedule: '0 */6 * * *', callsModel: false },
  'proposal-apply': { schedule: '30 4 * * *', callsModel: false },
  'skill-watch': { schedule: '0 9 * * *', callsModel: false, oncePerDay: true },
  'dream-digest': { schedule: '30 3 * * *', callsModel: false, oncePerDay: true },
  'issue-triage': { schedule: '0 10 * * *', callsModel: true, oncePerDay: true },
  'experiment-cycle': { schedule: '0 2 * * *', callsModel: true, oncePerDay: true },
  'exec-loop': { schedule: '*/15 * * * *', callsModel: true },
  'freshness-watchdog': { schedule: '*/15 * * * *', callsModel: false },
};

/** It must outlive what it watches, so it alone is no Run: no gate stops it and it takes no lock. */
export const WATCHDOG = 'freshness-watchdog';

export const EXECUTIVE = 'exec-loop';

export const isBuiltin = (job: string): boolean => Object.hasOwn(BUILTIN_LOOPS, job);

/** A job's cron schedule: the one that it declares, or a built-in loop's default. */
export function scheduleOf({ jobs = {} }: Config, job: string): string | undefined {
  const declared = Object.hasOwn(jobs, job) ? jobs[job] : undefined;
  const builtin = isBuiltin(job) ? BUILTIN_LOOPS[job] : undefined;
  return declared?.schedule ?? (builtin?.callsModel && !declared?.enabled ? undefined : builtin?.schedule);
}
