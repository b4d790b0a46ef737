// A `loopkeeper` command in a session of its own. Work that may take long is done this way, so that it neither holds
// the server up nor ends with it.
import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { fault, messageOf, Problem } from '../../base/errors.ts';
import { ownProgram } from '../../base/own-program.ts';
import { isRecord, oneLine, tryJson } from '../../base/text.ts';
import type { Workspace } from '../../config/workspace.ts';

/** `operand` and `text` may be anything: neither is taken for a flag. */
export type ChildRequest = { verb: string; flags?: string[]; operand?: string; text?: string; stdin?: string };

/** `printed` is its `--json`. It rejects with the command's own message and exit code. */
type ChildCommand = { pid: number | undefined; printed: Promise<Record<string, unknown>> };

export function startCommand(workspace: Workspace, order: ChildRequest): ChildCommand {
  const { verb, flags = [], stdin = '' } = order;
  const words = [order.operand, order.text].filter((word) => word !== undefined);
  const [node, launcher] = ownProgram('loopkeeper');
  const common = ['--json', '--home', workspace.home, ...(workspace.dryRun ? ['--dry-run'] : [])];
  const child = spawn(node, [launcher, verb, ...flags, ...common, '--', ...words], {
    // As from our crontab.
    cwd: workspace.home,
    env: workspace.env,
    detached: true,
  });
  const ended = new Promise<string>((resolve, reject) => {
    child.on('exit', (code, signal) => resolve(signal ?? `exit ${code}`));
    child.on('error', (error) => reject(fault(`"loopkeeper ${verb}" could not be started: ${messageOf(error)}`)));
  });
  // If it ends without reading its input, it says why.
  child.stdin.on('error', () => {}).end(stdin);
  for (const handle of [child, child.stdout as Socket, child.stderr as Socket]) handle.unref();

  const printed = Promise.all([ended, text(child.stdout), text(child.stderr)]).then(([ending, stdout, stderr]) => {
    const value = tryJson(stdout);
    if (!isRecord(value))
      throw fault(`"loopkeeper ${verb}" gave no answer (${ending}). ${oneLine(stderr, 500)}`.trim());
    // A run that failed has these two keys as well, among others.
    if (Object.keys(value).join() === 'error,exitCode') throw new Problem(String(value.error), Number(value.exitCode));
    return value;
  });
  return { pid: child.pid, printed };
}
