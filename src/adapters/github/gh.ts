// The same issues through the gh program, which has a login of its own. It is only ever asked to list and to view.

import { fault } from '../../base/errors.ts';
import { argvOf, callProgram } from '../../base/processes/program.ts';
import { oneLine, tryJson } from '../../base/text.ts';
import type { Command } from '../../config/schema.ts';
import type { Workspace } from '../../config/workspace.ts';
import { requestTimeoutMs, tokenOf } from './rest.ts';

export const GH_FIELDS = 'number,title,body,url,state,author,labels,reactionGroups,comments,createdAt';

/** One call of gh makes many requests. */
const REQUESTS_A_CALL = 4;

export async function askGh(
  workspace: Workspace,
  command: Command,
  words: ['list' | 'view', ...string[]],
  signal?: AbortSignal,
): Promise<unknown> {
  // gh sends GH_TOKEN to github.com, so a token that is meant for another address is not given to it.
  const token = workspace.config.github?.baseUrl ? undefined : tokenOf(workspace);
  const { stdout, stderr, failure } = await callProgram(argvOf(command, 'issue', ...words, '--json', GH_FIELDS), {
    env: { ...workspace.env, ...(token ? { GH_TOKEN: token } : {}), NO_COLOR: '1', CLICOLOR_FORCE: undefined },
    cwd: workspace.home,
    timeoutMs: REQUESTS_A_CALL * requestTimeoutMs(workspace),
    signal,
  });
  const value = failure ? undefined : tryJson(stdout);
  if (value !== undefined) return value;
  const said = oneLine(workspace.redact(stderr), 300);
  throw fault(`"gh issue ${words[0]}" (github.command) ${failure ?? 'did not print JSON'}${said ? `: ${said}` : '.'}`);
}
