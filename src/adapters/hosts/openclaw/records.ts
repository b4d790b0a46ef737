import type { Result } from '../../../base/errors.ts';
import type { Host, HostRun } from '../host.ts';
import { type OpenClawJob, readJob } from './jobs.ts';
import { readRun } from './runs.ts';

/** `where` names the row in a warning. */
export type OpenClawRow = { where: string; value: unknown };

type Warn = (message: string) => void;

/** The rows that could be read, and why each of the others could not. Those get one warning, by the first of them. */
function sift<T>(
  rows: readonly OpenClawRow[],
  read: (value: unknown) => Result<T | undefined>,
  warn: Warn,
): [T[], string[]] {
  const [kept, faults]: [T[], string[]] = [[], []];
  for (const { where, value } of rows) {
    const { value: row, problem } = read(value);
    if (problem !== undefined) faults.push(`${where}: left out, because ${problem}.`);
    else if (row !== undefined) kept.push(row);
  }
  if (faults.length > 0) warn(`${faults[0]}${faults.length > 1 ? ` So were ${faults.length - 1} more.` : ''}`);
  return [kept, faults];
}

/** A job that two pages both hold is given once. */
export function jobRowsIn(rows: readonly OpenClawRow[], leftOut: Host['leftOut'], warn: Warn): OpenClawJob[] {
  const [jobs, faults] = sift(rows, readJob, warn);
  leftOut.jobs = faults;
  return [...new Map(jobs.map((job) => [job.jobId, job])).values()];
}

export function runsIn(rows: readonly OpenClawRow[], leftOut: Host['leftOut'], warn: Warn): HostRun[] {
  const [read] = sift(rows, readRun, warn);
  for (const row of read) if (!('type' in row)) leftOut.skips.push(row);
  return read.filter((row) => 'type' in row);
}
