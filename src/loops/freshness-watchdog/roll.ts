// The roll call: every job that the watchdog knows of, and what it may expect of each.
import { installedSchedule } from '../../adapters/crontab/state.ts';
import type { HostJob } from '../../adapters/host.ts';
import type { Sighting } from '../../alerts/state.ts';
import { hasFailed } from '../../runs/evidence.ts';
import { unmetAfter } from '../../runs/gate-rules.ts';
import { isBuiltin, scheduleOf, WATCHDOG } from '../../store/builtin-loops.ts';
import { HOUR, SECOND } from '../../store/clock.ts';
import type { JobConfig } from '../../store/config/schema.ts';
import { settingsOf } from '../../store/job-settings.ts';
import { allPauses } from '../../store/kill-switch.ts';
import { startOf } from '../../store/ledgers/run-queries.ts';
import { jobKey, type RunFinished } from '../../store/ledgers/runs.ts';
import { parseSchedule } from '../../store/schedule.ts';
import { declaredJob, type Workspace } from '../../store/workspace.ts';
import { type Activities, type Activity, KEPT } from './activity.ts';
import type { Rhythm } from './due.ts';
import type { Watched } from './health.ts';

/** Why nothing is expected of a job just now. */
export type Off = 'paused' | 'disabled' | 'ended' | 'unwatched';

export type Member = Watched & {
  off: Off | undefined;
  /** What is expected of it, as text. When this changes, it starts with a clean slate. */
  expects: string;
  /** Its going from the config or the host would be news. */
  listed: boolean;
  onHost?: HostJob;
};

export type Roll = { workspace: Workspace; activities: Activities; seen: ReadonlyMap<string, Sighting> };

/** A job that is not in the config is expected back only once it has shown a rhythm, and not after a try by hand. */
const RHYTHM = { starts: 4, spanMs: HOUR };

/** OpenClaw delays a failing job's next run by up to this much. */
const HOST_BACKOFF_MS = HOUR;

type Draft = Omit<Member, 'since' | 'firstSeen'>;

/** When what is expected of a job last changed, if it ever has. */
function lastChange(sighting: Sighting, expects: string, now: number): number | undefined {
  if (sighting.expects !== expects) return now;
  return sighting.changed ? sighting.since : undefined;
}

function enrol({ workspace, seen }: Roll, draft: Draft): Member {
  const now = workspace.now();
  const sighting = seen.get(draft.key);
  const firstSeen = sighting?.since ?? now;
  const changedAt = sighting && lastChange(sighting, draft.expects, now);
  // A job with a history answers for it from the start. One without is counted from when it was first seen.
  return { ...draft, firstSeen, since: changedAt ?? (draft.activity.starts.length > 0 ? 0 : firstSeen) };
}

export function ownMembers(roll: Roll): Member[] {
  const { workspace, activities } = roll;
  const zone = workspace.config.timezone;
  const { jobs: installed = [], since: installedSince = 0 } = installedSchedule(workspace) ?? {};
  const names = new Set([
    ...Object.keys(workspace.config.jobs ?? {}),
    ...installed.filter(isBuiltin),
    ...activities.keys,
  ]);
  const pauses = allPauses(workspace);
  const lookup = {
    last: (job: string) => activities.of(job).last,
    lastSuccess: (job: string) =>
      activities
        .of(job)
        .runs()
        .findLast(({ status }) => status === 'ok'),
  };

  return [...names].flatMap((name) => {
    if (name === WATCHDOG || name.includes(':')) return [];
    const declared = declaredJob(workspace, name);
    const activity = activities.of(name);
    if (!declared && !isBuiltin(name) && !(activity.open ?? activity.last)?.adHoc) return [];
    const settings = settingsOf(workspace, name);
    const expression =
      declared?.schedule ?? (installed.includes(name) ? scheduleOf(workspace.config, name) : undefined);
    const { maxDailyRuns, hours, intervalMinutes, after } = settings;
    const off = pauses.some(({ job = name }) => job === name) ? 'paused' : whyOff(settings, activity);

    // While the job before it has not succeeded, that job is the one to report. After that, only later slots count.
    const waits = unmetAfter(after, name, lookup) !== undefined;
    const readyAt = (after ?? []).map((other) => readySince(activities.of(other), lookup.lastSuccess(name)));
    // Runs by hand before it was installed promised nothing.
    const wasScheduled = (): boolean => Boolean(activity.last?.slot) || activity.runs().some(({ slot }) => slot);
    const installedAt =
      installed.includes(name) && !wasScheduled() && installedSince <= workspace.now() ? installedSince : 0;
    const hasRhythm = declared ? !isBuiltin(name) : showsRhythm(activity);
    const unscheduled = hasRhythm ? 'unscheduled' : 'none';
    const rhythm: Rhythm = waits ? 'none' : expression ? { schedule: parseSchedule(expression, zone) } : unscheduled;
    const member = enrol(roll, {
      key: name,
      name,
      zone,
      settings,
      activity,
      rhythm,
      off,
      expects: off ?? JSON.stringify({ schedule: expression, zone, hours, intervalMinutes, maxDailyRuns }),
      listed: declared !== undefined && !isBuiltin(name),
      running: activity.open && {
        since: startOf(activity.open),
        timeoutSeconds: activity.open.limits?.timeoutSeconds ?? null,
      },
      mayIdle: isBuiltin(name),
      isService: expression === '@reboot',
    });
    return [{ ...member, since: Math.max(member.since, installedAt, ...readyAt) }];
  });
}

function whyOff({ enabled, maxDailyRuns, watch }: JobConfig, { skip, resumedAt = 0 }: Activity): Off | undefined {
  if (enabled === false || maxDailyRuns === 0) return 'disabled';
  // An agent loop that has finished for good says so with a skip.
  if (skip?.skip === 'ended' && Date.parse(skip.ts) > resumedAt) return 'ended';
  return watch === false ? 'unwatched' : undefined;
}

/** When a job that another runs after began its present run of successes, as far as that is news to the other. */
function readySince(activity: Activity, lastUsed: RunFinished | undefined): number {
  const runs = activity.runs();
  const stale = runs.findLastIndex((run) => run.status !== 'ok' || run.startedAt <= (lastUsed?.startedAt ?? ''));
  const first = runs[stale + 1];
  // With only successes in sight, the streak may be older than any of them.
  return !first || (stale < 0 && runs.length === KEPT.runs) ? 0 : startOf(first) + first.durationMs;
}

function showsRhythm({ starts }: Activity): boolean {
  return starts.length >= RHYTHM.starts && (starts.at(-1) ?? 0) - (starts[0] ?? 0) >= RHYTHM.spanMs;
}

export function hostMembers(roll: Roll, hostJobs: readonly HostJob[]): Member[] {
  return hostJobs
    .filter(({ internal }) => !internal)
    .map((onHost) => {
      const {
        job: name,
        schedule,
        enabled,
        timeoutSeconds,
        defaultTimeoutSeconds,
        lastRunAt = 0,
        runningSince,
      } = onHost;
      const key = jobKey(onHost);
      const recorded = roll.activities.of(key);
      // The host also counts the runs that it skipped on purpose, which are not archived.
      const starts = lastRunAt > (recorded.starts.at(-1) ?? 0) ? [...recorded.starts, lastRunAt] : recorded.starts;
      const { last } = recorded;
      const longest = Math.max(0, ...recorded.runs().map(({ durationMs }) => durationMs));
      const limit = timeoutSeconds ?? defaultTimeoutSeconds;
      const off = enabled ? undefined : 'disabled';
      return enrol(roll, {
        key,
        name,
        onHost,
        off,
        zone: roll.workspace.config.timezone,
        settings: {},
        // Our kill switch does not stop a host, so lifting it excuses nothing there.
        activity: { ...recorded, starts, resumedAt: undefined },
        rhythm: hostRhythm(onHost),
        expects: off ?? JSON.stringify(schedule ?? {}),
        // A job that runs once deletes itself.
        listed: !(schedule && 'at' in schedule),
        running: runningSince === undefined ? undefined : { since: runningSince, timeoutSeconds: limit },
        slackMs: Math.min(longest, limit * SECOND) + (last && hasFailed(last) ? HOST_BACKOFF_MS : 0),
      });
    });
}

function hostRhythm({ schedule }: HostJob): Rhythm {
  if (!schedule) return 'unscheduled';
  if ('everyMs' in schedule) return schedule;
  if ('at' in schedule) {
    const { at } = schedule;
    return { schedule: { next: (from) => (from < at ? at : undefined), latest: (to) => (to < at ? undefined : at) } };
  }
  try {
    return { schedule: parseSchedule(schedule.cron, schedule.zone) };
  } catch {
    return 'unscheduled';
  }
}
