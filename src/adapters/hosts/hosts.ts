import { resolvePath } from '../../base/files.ts';
import { isRecord } from '../../base/text.ts';
import type { Workspace } from '../../config/workspace.ts';
import type { Host } from './host.ts';
import { openClawCalls, openClawCli } from './openclaw/cli.ts';
import { openClawFiles, readJobsFile } from './openclaw/files.ts';
import { readJob } from './openclaw/jobs.ts';

/** The host that the config names, if any. Nothing is called until it is asked something. */
export function configuredHost(workspace: Workspace, signal?: AbortSignal): Host | undefined {
  const { command, dir } = workspace.config.hosts?.openclaw ?? {};
  if (command) return openClawCli(command, workspace, signal);
  return dir ? openClawFiles(resolvePath(dir, workspace.home, workspace.env), workspace.warn) : undefined;
}

/** What a job is told to do. It may hold secrets, so it is no part of a HostJob, which is cached. */
export type JobPrompt = { job: string; enabled: boolean; text: string };

/** None when no host is configured. It throws when the host cannot be read. */
export async function hostPrompts(workspace: Workspace, signal?: AbortSignal): Promise<JobPrompt[]> {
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
