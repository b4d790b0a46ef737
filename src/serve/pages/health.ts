// How a job stands, as the overview and its own page both say it.
import { isUnwell } from '../../loops/freshness-watchdog/concerns.ts';
import type { JobStatus } from '../../loops/freshness-watchdog/status.ts';
import { jobKey } from '../../store/ledgers/runs.ts';
import { badge } from './marks.ts';
import type { Html } from './markup.ts';

/** Of its last ten runs. No alert is raised for this, and yet it would be untrue to call the job healthy. */
const FLAKY_FAILURES = 3;

export const isFlaky = ({ recent }: JobStatus): boolean =>
  recent.filter((status) => ['error', 'timeout', 'orphaned'].includes(status)).length >= FLAKY_FAILURES;

export const keyOfJob = ({ job, host, jobId }: JobStatus): string =>
  jobKey({ job, host: host ?? undefined, jobId: jobId ?? undefined });

export function healthOf(job: JobStatus): Html {
  const { problems, running, off, recent, capped, uncounted } = job;
  if (problems.length > 0) return badge('failing', problems.join(', ').replaceAll('-', ' '));
  if (running) return badge('running');
  if (off && off !== 'unwatched') return badge(off);
  if (recent.length === 0) return badge('new', 'no runs yet');
  if (capped) return badge('capped');
  if (isUnwell(job)) return badge(recent.at(-1) ?? '', 'last run failed');
  if (uncounted) return badge('uncounted', 'not counted');
  return badge(isFlaky(job) ? 'flaky' : 'healthy');
}
