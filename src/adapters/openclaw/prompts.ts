// What OpenClaw's jobs are told to do. A prompt may hold secrets, so it is no part of a HostJob, which is cached.
import path from 'node:path';
import { fault } from '../../store/errors.ts';
import { readText } from '../../store/files.ts';
import { isRecord, tryJson } from '../../store/text.ts';
import { resolvePath, type Workspace } from '../../store/workspace.ts';
import { openClawCalls } from './cli.ts';
import { readJob } from './records.ts';

export type JobPrompt = { job: string; enabled: boolean; text: string };

/** None when no host is configured. It throws when the host cannot be read. */
export async function openClawPrompts(workspace: Workspace, signal?: AbortSignal): Promise<JobPrompt[]> {
  const { command, dir } = workspace.config.hosts?.openclaw ?? {};
  const stored = (): unknown[] => (dir ? storedJobs(resolvePath(dir, workspace.home, workspace.env)) : []);
  const rows = command ? await openClawCalls(command, workspace, signal).jobRows() : stored();
  return rows.flatMap((row) => {
    const job = readJob(row);
    if (typeof job === 'string' || !isRecord(row) || !isRecord(row.payload)) return [];
    const { message, text, argv } = row.payload;
    const words = [message, text, argv].flat().filter((each) => typeof each === 'string');
    return [{ job: job.job, enabled: job.enabled, text: words.join(' ') }];
  });
}

function storedJobs(dir: string): unknown[] {
  const data = tryJson(readText(path.join(dir, 'jobs.json')) ?? readText(path.join(dir, 'cron/jobs.json')) ?? '');
  if (isRecord(data) && Array.isArray(data.jobs)) return data.jobs;
  throw fault(`${dir} has no readable cron/jobs.json.`);
}
