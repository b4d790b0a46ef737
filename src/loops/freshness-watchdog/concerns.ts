// What in a status needs a look, in the terminal and the browser alike.
import { installCommand } from '../../adapters/crontab/state.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../store/clock.ts';
import type { JobStatus, Status } from './status.ts';

const WATCHDOG_SILENT_MS = 2 * HOUR;

export function brief(ms: number): string {
  const [size, unit] =
    ms >= 2 * DAY ? [DAY, 'd'] : ms >= 2 * HOUR ? [HOUR, 'h'] : ms >= MINUTE ? [MINUTE, 'm'] : [SECOND, 's'];
  return `${Math.max(0, Math.round(ms / size))}${unit}`;
}

export const isUnwell = (job: JobStatus): boolean =>
  job.problems.length > 0 || (!job.off && ['error', 'timeout', 'orphaned'].includes(job.recent.at(-1) ?? ''));

/** The lower, the sooner a job is listed. */
export const rank = (job: JobStatus): number =>
  job.problems.length > 0 ? 0 : isUnwell(job) ? 1 : job.uncounted ? 2 : job.running ? 3 : job.off ? 5 : 4;

export function warnings(status: Status, now: number): string[] {
  const { pauses, watchdogAt, scheduler, configProblem, deliveryError } = status;
  const silence = watchdogAt === null ? undefined : now - Date.parse(watchdogAt);
  return [
    pauses.some(({ job }) => !job) && 'Everything is paused. To lift that: loopkeeper resume',
    configProblem && 'The config has a mistake; jobs run on the last good one.',
    scheduler === 'missing' && `Our cron block or timers have gone. Run: ${installCommand(status)}`,
    scheduler === 'stale' && `The installed schedule is out of date. Run: ${installCommand(status)}`,
    scheduler === 'unreadable' && 'The installed schedule cannot be read. Run: loopkeeper doctor',
    silence === undefined &&
      scheduler === 'never-installed' &&
      'No watchdog has run yet. Run: loopkeeper crontab --install',
    silence !== undefined &&
      silence > WATCHDOG_SILENT_MS &&
      `The watchdog last ran ${brief(silence)} ago. Run: loopkeeper doctor`,
    deliveryError && `Alerts are not getting through: ${deliveryError}`,
  ].filter((warning) => typeof warning === 'string');
}
