// Every job that we know of, ours and a host's, in the one shape that the audit and the actions work with.

import type { HostJob } from '../../adapters/hosts/host.ts';
import { definedIn } from '../../adapters/hosts/kinds.ts';
import { usageError } from '../../base/errors.ts';
import { hostRefOf, type JobRef, jobKey } from '../../base/job-name.ts';
import { didYouMean } from '../../base/suggest.ts';
import { oneLine } from '../../base/text.ts';
import { isBuiltin, isEnabled } from '../../config/features.ts';
import type { JobConfig } from '../../config/schema.ts';
import { declaredJob, type Workspace } from '../../config/workspace.ts';
import { hasMoneyLimit } from '../money/caps.ts';
import type { LimitField, Limits } from '../runs/events.ts';
import { lastSkip, newestLaunches, totalsByJob } from '../runs/queries.ts';
import type { Store } from '../workspace/store.ts';
import { lastReadHostJobs } from './host-archive.ts';
import { COMMAND_LIMITS, isCommandJob, limitsOf } from './limits.ts';

export type Job = JobRef & {
  key: string;
  enabled: boolean;
  limits: Limits;
  /** Why its limits are not ours to change, if they are not. */
  untunable: string | undefined;
  /** It runs a program of the operator's, and so can have a stallSeconds and a maxRunUsd of ours. */
  isCommand?: boolean;
  /** A limit of money applies to it. */
  isBudgeted?: boolean;
  /** Only its history is left. */
  deleted?: true;
  builtin?: true;
  /** The host's own record, for a job on a host. */
  onHost?: HostJob;
};

export const limitOf = ({ limits }: Pick<Job, 'limits'>, field: LimitField): number | null => limits[field] ?? null;

/** Why one of a job's limits is not ours to change, if it is not. */
export const whyUntunable = (job: Job, field: LimitField): string | undefined =>
  job.untunable ??
  (!job.isCommand && COMMAND_LIMITS.some((each) => each === field) ? `only a command's ${field} is tuned` : undefined);

const NO_LIMITS: Limits = { timeoutSeconds: null, maxOutputTokens: null };

export function deletedJob({ job, host, jobId }: JobRef): Job {
  const ref = host ? { job, host, jobId } : { job };
  const untunable = `it is no longer in ${definedIn(host)}`;
  return { ...ref, key: jobKey(ref), enabled: false, limits: NO_LIMITS, untunable, deleted: true };
}

/** An entry of the config that says only how to watch a job may be about a host's, which it names by name or id. */
function watchSettings(workspace: Workspace, name: string): JobConfig | undefined {
  const settings = declaredJob(workspace, name);
  const keys = Object.entries(settings ?? {}).flatMap(([key, value]) => (value === undefined ? [] : key));
  return keys.length > 0 && keys.every((key) => key === 'watch' || key === 'graceMinutes') ? settings : undefined;
}

export const hostSettings = (workspace: Workspace, { job, jobId }: HostJob): JobConfig => ({
  ...watchSettings(workspace, job),
  ...watchSettings(workspace, jobId),
});

/** Whether the config's entry of this name is about one of the host's jobs. */
export const namesHostJob = (workspace: Workspace, name: string, hostJobs: () => HostJob[] | undefined): boolean =>
  watchSettings(workspace, name) !== undefined &&
  (hostJobs() ?? []).some(({ job, jobId }) => job === name || jobId === name);

/** One of our jobs: declared in the config, or at least run once. */
export function ownJob(store: Store, job: string): Job | undefined {
  const settings = declaredJob(store, job);
  const [last] = newestLaunches(store, job, 1);
  const builtin = isBuiltin(store, job) || undefined;
  if (!settings && (!last || hostRefOf(job))) return undefined;
  if (!last && !builtin && namesHostJob(store, job, () => lastReadHostJobs(store))) return undefined;
  const elsewhere = settings || (last?.type !== 'run.claimed' && last?.adHoc) ? undefined : last?.machine;
  if (elsewhere && !builtin)
    return { job, key: job, enabled: true, limits: NO_LIMITS, untunable: `it is a job of ${elsewhere}` };
  if (!settings && !builtin && last?.type !== 'run.claimed' && !last?.adHoc) return deletedJob({ job });
  const tuner = store.fleet?.tunerOf(store, job);
  const untunable =
    builtin && settings?.timeoutSeconds === undefined ? 'it is a built-in loop' : tuner && `${tuner} is tuning it`;
  const [limits, isCommand] = [limitsOf(store, job), isCommandJob(store, job)];
  const isBudgeted = limits.maxRunUsd !== undefined || hasMoneyLimit(store, job);
  return { job, key: job, enabled: isEnabled(settings), limits, untunable, builtin, isCommand, isBudgeted };
}

export function ownJobs(store: Store): Job[] {
  const names = new Set([...Object.keys(store.config.jobs ?? {}), ...totalsByJob(store).keys()]);
  return [...names].flatMap((name) => ownJob(store, name) ?? []);
}

export function hostedJob(onHost: HostJob): Job {
  const { job, host, jobId, enabled, timeoutSeconds, untunable } = onHost;
  const limits = { ...NO_LIMITS, timeoutSeconds };
  return { job, host, jobId, key: jobKey(onHost), enabled, limits, untunable, onHost };
}

/** The host's jobs, and after them those of which only the archived history is left. */
export function hostedJobs(store: Store, onHost: readonly HostJob[]): Job[] {
  const present = onHost.map(hostedJob);
  const gone = [...totalsByJob(store).keys()]
    .filter((key) => hostRefOf(key) && !present.some((job) => job.key === key))
    .flatMap((key) => newestLaunches(store, key, 1).map(deletedJob));
  return [...present, ...gone];
}

/** The index's key for the job that the operator names: ours by its name, a host's by its name or id. */
export function findJobKey(store: Store, name: string): string {
  if (ownJob(store, name)) return name;
  const hosted = hostedJobs(store, []);
  const matches = hosted.filter(({ job, jobId }) => job === name || jobId === name);
  if (matches.length > 1) {
    throw usageError(`Several jobs are named ${name}. Use an id: ${matches.map(({ jobId }) => jobId).join(', ')}.`);
  }
  if (matches[0]) return matches[0].key;
  if (lastSkip(store, name)) return name;
  const known = [...ownJobs(store), ...hosted].map(({ job }) => job);
  throw usageError(`No job named "${oneLine(name, 80)}" is in the config or has run.${didYouMean(name, known)}`);
}
