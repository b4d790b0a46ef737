// How a job stands, as the overview and its own page both say it, and the buttons that pause it.

import type { HostJob } from '../../adapters/host.ts';
import { indexedActivity } from '../../loops/freshness-watchdog/activity.ts';
import { isUnwell } from '../../loops/freshness-watchdog/concerns.ts';
import { type JobStatus, type Status, statusOf } from '../../loops/freshness-watchdog/status.ts';
import { limitsOf } from '../../runs/limits.ts';
import { deletedJob, hostedJob, type Job, ownJob } from '../../runs/roster.ts';
import { isBuiltin } from '../../store/builtin-loops.ts';
import type { Pause } from '../../store/kill-switch.ts';
import { newestLaunches } from '../../store/ledgers/run-queries.ts';
import { jobKey } from '../../store/ledgers/runs.ts';
import type { Store } from '../../store/store.ts';
import { command } from './forms.ts';
import { badge } from './marks.ts';
import type { Content, Html } from './markup.ts';

/** Of its last ten runs. No alert is raised for this, and yet it would be untrue to call the job healthy. */
const FLAKY_FAILURES = 3;

export const isFlaky = ({ recent }: JobStatus): boolean =>
  recent.filter((status) => ['error', 'timeout', 'orphaned'].includes(status)).length >= FLAKY_FAILURES;

export const keyOfJob = ({ job, host, jobId }: JobStatus): string =>
  jobKey({ job, host: host ?? undefined, jobId: jobId ?? undefined });

/** One of ours, one of the host's, or one of which only runs are left. */
export function jobByKey(store: Store, key: string, hostJobs: readonly HostJob[] = []): Job | undefined {
  const hosted = hostJobs.find((job) => jobKey(job) === key);
  if (hosted) return hostedJob(hosted);
  const own = ownJob(store, key);
  // A built-in loop exists before it is declared or has run.
  if (!own && isBuiltin(key))
    return { job: key, key, enabled: true, limits: limitsOf(store, key), untunable: undefined, builtin: true };
  return own ?? newestLaunches(store, key, 1).map(deletedJob)[0];
}

/** A status of which only what concerns one job can be believed. The others would be most of its cost. */
export function statusOfOne(store: Store, key: string): Promise<Status> {
  const jobs = Object.fromEntries(Object.entries(store.config.jobs ?? {}).filter(([name]) => name === key));
  const { keys, of } = indexedActivity(store);
  return statusOf({ ...store, config: { ...store.config, jobs } }, () => ({
    keys: keys.filter((each) => each === key),
    of,
  }));
}

export function healthOf(job: JobStatus): Html {
  const { problems, running, off, recent } = job;
  if (problems.length > 0) return badge('failing', problems.join(', ').replaceAll('-', ' '));
  if (running) return badge('running');
  if (off && off !== 'unwatched') return badge(off);
  if (recent.length === 0) return badge('new', 'no runs yet');
  if (isUnwell(job)) return badge(recent.at(-1) ?? '', 'last run failed');
  return badge(isFlaky(job) ? 'flaky' : 'healthy');
}

/** For the workspace, or with `job` for that job. A pause that lets runs finish can still be made a full stop. */
export function pauseControls(pause: Pause | undefined, job?: string): Content {
  const which = job === undefined ? {} : { job };
  const confirm = `Pause ${job ?? 'everything'}, and end what is running?`;
  return [
    pause
      ? command('resume', 'Resume', { path: '/resume', done: 'Resumed.' }, which, 'primary')
      : command(
          'drain',
          'Pause',
          { path: '/pause', done: 'Paused. What is running may finish.' },
          { ...which, drain: true },
        ),
    pause?.drain !== false &&
      command(
        'stop',
        'Stop now',
        { path: '/pause', done: 'Paused. What is running ends within 5 s.', confirm },
        which,
        'danger',
      ),
  ];
}
