// Which CronJobs a workspace needs, and on which disk each runs.
import { type ScheduledJob, scheduledJobs } from '../../../adapters/schedulers/crontab/entries.ts';
import { type Crossing, crossing } from '../../../adapters/schedulers/crontab/zones.ts';
import type { Workload } from '../../../adapters/schedulers/kubernetes/manifests.ts';
import { firesTwice, timingOf } from '../../../adapters/schedulers/kubernetes/timing.ts';
import { SECOND } from '../../../base/clock.ts';
import { isAgent, isBuiltin, isEnabled } from '../../../config/features.ts';
import type { Workspace } from '../../../config/workspace.ts';
import { killGraceMs, settingsOf } from '../../../core/jobs/limits.ts';
import { WATCHDOG } from '../../freshness-watchdog/manifest.ts';
import { secretsOf } from './secrets.ts';

export type LeftOut = { job: string; reason: string };

/** After the job's own grace, the wrapper has this long to record the run and send it. */
const RECORDING_SECONDS = 30;

/** One tick that hangs would hold up all later ones. */
const WATCHDOG_DEADLINE_SECONDS = 600;

const TRIGGER_SCHEDULE = '*/5 * * * *';

const NEED_HISTORY = ['intervalMinutes', 'maxDailyRuns', 'dailyUsd', 'catchUp', 'after', 'lock'] as const;

/** Exit 1 is the watchdog's answer that something else is wrong, and no failure of its own. */
const watchdogCommand = (job: string): string[] => ['sh', '-c', `${job} || [ $? = 1 ]`];

/** Why the fleet cannot stand in for a disk that lasts, if it cannot. */
function whyOnClaim(workspace: Workspace, job: string): string | undefined {
  if (job === WATCHDOG) return undefined;
  if (isBuiltin(workspace, job)) return 'built-in loops keep proposals, actions and memory on disk';
  if (isAgent(workspace, job)) return 'an agent loop keeps its notes, reports and actions on disk';
  const settings = settingsOf(workspace, job);
  const key = settings.local && NEED_HISTORY.find((each) => settings[each] !== undefined && settings[each] !== false);
  return key ? `it is local, so its ${key} goes by what is on its own disk` : undefined;
}

function workload(workspace: Workspace, job: string, rest: Pick<Workload, 'schedule' | 'command' | 'claim'>): Workload {
  const graceSeconds = Math.ceil(killGraceMs(workspace, job) / SECOND) + RECORDING_SECONDS;
  return { job, id: job, secrets: secretsOf(workspace, job), graceSeconds, ...rest };
}

function scheduled(workspace: Workspace, entry: ScheduledJob, zone: Crossing, given?: string): Workload | LeftOut {
  const { job, settings, builtin } = entry;
  const timing = timingOf(entry.schedule, zone, !builtin?.isWatchdog && settings.catchUp === true);
  if (!timing) return { job, reason: 'a cluster has no @reboot. Give it a schedule, or run it as a Deployment' };
  const why = whyOnClaim(workspace, job);
  if (why && !given) return { job, reason: `${why}. Give --claim` };
  // The watchdog has to see the loops' alerts, and triggers the runs that they started.
  const claim =
    why || job === WATCHDOG || settings.local || settings.on || !workspace.config.fleet?.url ? given : undefined;
  const { schedule } = timing;
  if (builtin?.isWatchdog) {
    const deadlineSeconds = WATCHDOG_DEADLINE_SECONDS;
    return { ...workload(workspace, job, { schedule, command: watchdogCommand(job), claim }), deadlineSeconds };
  }
  const forgetsSlots = settings.local && !claim;
  const trigger = timing.ticks || (forgetsSlots && firesTwice(entry.schedule, zone)) ? '--if-due' : '--scheduled';
  // Without --quiet, since the pod's log may be the only one that outlasts it.
  return workload(workspace, job, { schedule, command: ['loop-run', job, trigger], claim });
}

/** Nothing can be started in the background of a pod that is about to end, so each job's events are polled for. */
function triggered(workspace: Workspace, job: string, claim?: string): Workload | LeftOut {
  if (!claim) return { job: `${job}'s triggers`, reason: 'their events wait on disk. Give --claim' };
  const command = ['loopkeeper', 'triggers', 'fire', job];
  // No job's name has a colon.
  return { ...workload(workspace, job, { schedule: TRIGGER_SCHEDULE, command, claim }), id: `${job}:on` };
}

export function workloadsOf(
  workspace: Workspace,
  zone: string,
  claim: string | undefined,
): { workloads: Workload[]; leftOut: LeftOut[] } {
  const changes = crossing(zone, zone, workspace.now());
  const listening = Object.entries(workspace.config.jobs ?? {}).filter(([, each]) => each.on && isEnabled(each));
  const all = [
    ...scheduledJobs(workspace).map((entry) => scheduled(workspace, entry, changes, claim)),
    ...listening.map(([job]) => triggered(workspace, job, claim)),
  ];
  return { workloads: all.filter((each) => 'command' in each), leftOut: all.filter((each) => 'reason' in each) };
}
