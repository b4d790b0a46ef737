import { type Home, statePath } from '../store/workspace.ts';

type RunName = { job: string; run: string };

export const logFolder = (workspace: Home, job: string): string => statePath(workspace, 'logs', job);

export const logPath = (workspace: Home, { job, run }: RunName): string =>
  statePath(workspace, 'logs', job, `${run}.log`);

/** Where a job may write what it used. It is read and removed when the run ends. */
export const usagePath = (workspace: Home, { run }: RunName): string =>
  statePath(workspace, 'locks', `${run}.usage.json`);
