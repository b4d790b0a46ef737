// What a command gets when a scheduler starts it, which is far less than the operator's shell has.
import { readInstallation } from '../../adapters/schedulers/crontab/record.ts';
import { jobPath } from '../../adapters/schedulers/crontab/state.ts';
import type { Variables } from '../../adapters/schedulers/crontab/syntax.ts';
import { readSecrets } from '../../base/secrets/env-file.ts';
import { declaredJob, secretsPath, type Workspace } from '../../config/workspace.ts';
import { problem, type SetupProblem } from './finding.ts';
import type { JobSurroundings } from './programs.ts';

export function placeOf(workspace: Workspace, job: string, cwd = workspace.home): JobSurroundings {
  const keepsCronsPath = readInstallation(workspace, 'cron')?.imported.includes(job);
  const hasOwn = declaredJob(workspace, job)?.env?.PATH !== undefined;
  return {
    cwd,
    path: jobPath(workspace, job),
    pathKey: hasOwn || keepsCronsPath ? "the job's env.PATH" : undefined,
    callersPath: workspace.env.PATH ?? '',
  };
}

export const variablesOf = ({ env }: Workspace, own?: Variables): Variables => ({
  ...(env.HOME ? { HOME: env.HOME } : {}),
  ...own,
});

/** Only .env counts: what the operator's shell exports does not reach cron. */
export function secretTroubles(workspace: Workspace, names: readonly string[] = []): SetupProblem[] {
  if (names.length === 0) return [];
  const file = secretsPath(workspace);
  const secrets = readSecrets(file);
  return names
    .filter((name) => !secrets[name])
    .map((name) => {
      const inShell = workspace.env[name] ? ' This shell has it, but cron will not.' : '';
      return problem(`${name} has no value in ${file}.${inShell}`, `Add a line ${name}=… to that file.`);
    });
}
