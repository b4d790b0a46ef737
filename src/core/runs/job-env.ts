import type { Env } from '../../base/secrets/env-file.ts';
import { namedSecrets, type Workspace } from '../../config/workspace.ts';
import { settingsOf } from '../jobs/settings.ts';
import { RUN_VARIABLE } from './process-tree.ts';
import type { OpenRun } from './queries.ts';
import { usagePath } from './run-files.ts';

/** The caller's environment, plus what the job declares and what tells it its limits. */
export function jobEnv(workspace: Workspace, run: OpenRun): Env {
  const { env, secrets, maxRunUsd } = settingsOf(workspace, run.job);
  const { timeoutSeconds, maxOutputTokens } = run.limits;
  return {
    ...workspace.env,
    ...env,
    ...namedSecrets(workspace, secrets),
    ...(maxOutputTokens === null ? {} : { CLAUDE_CODE_MAX_OUTPUT_TOKENS: String(maxOutputTokens) }),
    LOOPKEEPER_HOME: workspace.home,
    LOOPKEEPER_JOB: run.job,
    [RUN_VARIABLE]: run.run,
    LOOPKEEPER_USAGE_FILE: usagePath(workspace, run),
    // Undefined also hides the limits of a job that wraps this one.
    LOOPKEEPER_TIMEOUT_SECONDS: timeoutSeconds?.toString(),
    LOOPKEEPER_MAX_OUTPUT_TOKENS: maxOutputTokens?.toString(),
    LOOPKEEPER_MAX_RUN_USD: maxRunUsd?.toString(),
  };
}
