// What in a status needs a look, in the terminal and the browser alike.
import { installCommand } from '../../adapters/schedulers/crontab/state.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../base/clock.ts';
import type { Health } from './health.ts';
import { WATCHDOG_SILENT_MS } from './host-survey.ts';
import type { JobHealth } from './job-health.ts';
import { fellShort } from './results.ts';
import type { JobStatus, Status } from './status.ts';

export function briefConcern(ms: number): string {
  const [size, unit] =
    ms >= 2 * DAY ? [DAY, 'd'] : ms >= 2 * HOUR ? [HOUR, 'h'] : ms >= MINUTE ? [MINUTE, 'm'] : [SECOND, 's'];
  return `${Math.max(0, Math.round(ms / size))}${unit}`;
}

export const isUnwell = ({ health }: JobHealth): boolean => health !== 'well';

export const lastFellShort = ({ off, recent }: JobStatus): boolean => !off && fellShort(recent.at(-1) ?? 'ok');

/** The lower, the sooner a job is listed. */
export function rankConcern(job: JobStatus): number {
  const { health, uncounted, running, off } = job;
  return [health === 'trouble', health === 'unknown', lastFellShort(job), uncounted, running, !off, true].indexOf(true);
}

/** `2 in trouble, 1 unknown`, or nothing when all are well. */
export function unwellText(jobs: readonly JobHealth[]): string {
  const said = (health: Health, words: string): string[] => {
    const { length } = jobs.filter((job) => job.health === health);
    return length > 0 ? [`${length} ${words}`] : [];
  };
  return [...said('trouble', 'in trouble'), ...said('unknown', 'unknown')].join(', ');
}

/** The verdict in a word or two, for a job that is not well. */
export const problemWords = ({ health, problems }: JobHealth): string[] =>
  health === 'unknown' ? [health] : problems.map((kind) => (kind === 'budget' ? 'over-budget' : kind));

/** What is so besides, and changes nothing of the verdict. */
export const besides = ({ off, acknowledged, blockedByBudget, problems }: JobHealth): string[] =>
  [off, blockedByBudget && !problems.includes('budget') && 'over-budget', acknowledged && 'acknowledged'].filter(
    (fact) => typeof fact === 'string',
  );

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
      `The watchdog last ran ${briefConcern(silence)} ago. Run: loopkeeper doctor`,
    deliveryError && `Alerts are not getting through: ${deliveryError}`,
  ].filter((warning) => typeof warning === 'string');
}
