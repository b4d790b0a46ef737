import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import type { Env } from './secrets.ts';
import type { Workspace } from './workspace.ts';

/** Node and one of our launchers, both by full path, since cron's PATH is unlikely to hold either. */
export function ownProgram(name: string): [node: string, launcher: string] {
  const launchers = path.dirname(fs.realpathSync(process.argv[1] ?? '.'));
  return [process.execPath, path.join(launchers, `${name}.cjs`)];
}

/** Starts one of our binaries on the same workspace, outside this process's session and its Run, and gives its pid. */
export function startApart(
  workspace: Workspace,
  name: string,
  args: readonly string[],
  more: Env = {},
): number | undefined {
  const [node, launcher] = ownProgram(name);
  const env = { ...workspace.env, LOOPKEEPER_RUN_ID: undefined, ...more };
  const child = spawn(node, [launcher, ...args, '--home', workspace.home], { env, detached: true, stdio: 'ignore' });
  child.on('error', (error) => workspace.warn(`${name} could not be started: ${error.message}`)).unref();
  return child.pid;
}
