// What OpenClaw's jobs are told to do. A prompt may hold secrets, so it is no part of a HostJob, which is cached.

import { resolvePath } from '../../../base/paths.ts';
import { isRecord } from '../../../base/text.ts';
import type { Workspace } from '../../../config/workspace.ts';
import { openClawCalls } from './cli.ts';
import { readJobsFile } from './files.ts';
import { readJob } from './jobs.ts';

export type JobPrompt = { job: string; enabled: boolean; text: string };

/** None when no host is configured. It throws when the host cannot be read. */
export async function openClawPrompts(workspace: Workspace, signal?: AbortSignal): Promise<JobPrompt[]> {
  const { command, dir } = workspace.config.hosts?.openclaw ?? {};
  const stored = (): unknown[] => (dir ? readJobsFile(resolvePath(dir, workspace.home, workspace.env)) : []);
  const rows = command ? await openClawCalls(command, workspace, signal).jobRows() : stored();
  return rows.flatMap((row) => {
    const job = readJob(row).value;
    if (!job || !isRecord(row) || !isRecord(row.payload)) return [];
    const { message, text, argv } = row.payload;
    const words = [message, text, argv].flat().filter((each) => typeof each === 'string');
    return [{ job: job.job, enabled: job.enabled, text: words.join(' ') }];
  });
}
