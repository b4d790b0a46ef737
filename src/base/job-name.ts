// How a job is named: ours by a plain name, and one on a host by that host and its id there.
import { usageError } from './errors.ts';
import { oneLine } from './text.ts';

export const JOB_NAME_RULE = 'up to 80 letters, digits, dots, dashes and underscores, starting with a letter or digit';

/** A job's name becomes a file name, a shell word and a table cell, so it is kept plain. */
export function isJobName(name: string): boolean {
  // The Unicode classes take a millisecond to compile, so plain names are tried first.
  if (/^[a-zA-Z0-9][\w.-]{0,79}$/.test(name)) return true;
  return /^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]{0,79}$/u.test(name) && Buffer.byteLength(name) <= 200;
}

export function checkJobName(name: string): string {
  if (!isJobName(name)) throw usageError(`"${oneLine(name, 100)}" cannot name a job. Use ${JOB_NAME_RULE}.`);
  return name;
}

/** A job on a host. Its name may be shared or changed, so its id is what counts. */
export type HostRef = { host: string; jobId: string };

export type JobRef = { job: string } & Partial<HostRef>;

/** What identifies a job in the index. Our own names cannot hold a colon. */
export const jobKey = ({ job, host, jobId }: JobRef): string => (host ? `${host}:${jobId}` : job);

/** The host and id in a key that `jobKey` made. One of our own jobs has none. */
export function hostRefOf(key: string): HostRef | undefined {
  const colon = key.indexOf(':');
  return colon < 0 ? undefined : { host: key.slice(0, colon), jobId: key.slice(colon + 1) };
}
