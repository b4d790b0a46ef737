import { iso, withinHours } from '../../base/clock.ts';
import { parseSchedule, slotsBetween } from '../../base/schedule.ts';
import { builtinLoop, scheduleOf } from '../../config/features.ts';
import { JOB } from '../../config/keys/job.ts';
import { declaredJob, type Workspace } from '../../config/workspace.ts';
import { pauseOver } from '../workspace/kill-switch.ts';

export type Missed = { job: string; slots: number; first: string; last: string; catchUp: boolean };

/** The slots since `since` of each of `jobs` that is enabled and free to run again. */
export function missedSlots(workspace: Workspace, jobs: readonly string[], since: number): Missed[] {
  const zone = workspace.config.timezone;
  return jobs.flatMap((job) => {
    const { enabled, hours, catchUp } = { ...JOB.defaults, ...declaredJob(workspace, job) };
    const expression = scheduleOf(workspace, job);
    if (
      !expression ||
      builtinLoop(workspace, job)?.isWatchdog ||
      !enabled ||
      (!workspace.dryRun && pauseOver(workspace, job))
    )
      return [];
    const all = [...slotsBetween(parseSchedule(expression, zone), since, workspace.now())];
    const slots = all.filter((slot) => !hours || withinHours(hours, slot, zone));
    const [first, last] = [slots[0], slots.at(-1)];
    return first && last ? [{ job, slots: slots.length, first: iso(first), last: iso(last), catchUp }] : [];
  });
}
