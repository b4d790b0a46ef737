// The text of a dimension's file, or of its command's output.
import fs from 'node:fs';
import { SECOND } from '../../../base/clock.ts';
import { fault, usageError } from '../../../base/errors.ts';
import { decodeText, encodingOf, resolvePath } from '../../../base/files.ts';
import { argvOf, callProgram } from '../../../base/processes/program.ts';
import type { Command } from '../../../config/schema.ts';
import { namedSecrets, type Workspace } from '../../../config/workspace.ts';
import { pauseOver } from '../../../core/workspace/kill-switch.ts';
import { DIMENSION, type DimensionConfig } from '../config.ts';

const MOST_MEGABYTES = 16;

/** Set for a source's command, so that one which asks for the scores does not start itself without end. */
const INSIDE_SOURCE = 'LOOPKEEPER_SIGNAL';

/** `name` is for messages, and its ending tells the format. `at` is when the text was written. */
export type Signal = { name: string; text: string; at: number };

/** `skipped` when the source was not even asked. */
type Found = Signal | { nothing: string; skipped?: true };

function requireSmall(name: string, bytes: number): void {
  if (bytes > MOST_MEGABYTES << 20) throw usageError(`${name} is over ${MOST_MEGABYTES} MB. Export fewer days.`);
}

function readFile({ home, env }: Workspace, name: string): Found {
  const file = resolvePath(name, home, env);
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (!stats) return { nothing: `${name} does not exist` };
  if (!stats.isFile()) throw usageError(`${name} is not a file.`);
  requireSmall(name, stats.size);
  const bytes = fs.readFileSync(file);
  if (bytes.toString('hex', 0, 4) === '504b0304')
    throw usageError(`${name} is a workbook or a zip archive. Export it as CSV.`);
  return { name, text: decodeText(bytes, file, encodingOf(bytes)), at: stats.mtimeMs };
}

async function runCommand(
  workspace: Workspace,
  command: Command,
  { secrets, timeoutSeconds = DIMENSION.defaults.timeoutSeconds }: DimensionConfig,
  signal?: AbortSignal,
): Promise<Found> {
  const { home, env } = workspace;
  if (pauseOver(workspace)) return { nothing: 'its command is not run while the kill switch is on', skipped: true };
  if (env[INSIDE_SOURCE]) return { nothing: "its command is not run from inside another dimension's", skipped: true };
  const { stdout, stderr, failure } = await callProgram(argvOf(command), {
    env: { ...env, ...namedSecrets(workspace, secrets), LOOPKEEPER_HOME: home, [INSIDE_SOURCE]: '1' },
    cwd: home,
    timeoutMs: Math.min(timeoutSeconds * SECOND, 2 ** 31 - 1),
    signal,
  });
  const name = "its command's output";
  requireSmall(name, Buffer.byteLength(stdout));
  const lastWords = stderr.trim().split('\n').at(-1);
  if (failure) throw fault(`its command ${failure}${lastWords ? `: ${lastWords}` : ''}`);
  return { name, text: stdout.replace(/\r\n?/g, '\n'), at: workspace.now() };
}

export async function fetchSignal(
  workspace: Workspace,
  declared: DimensionConfig,
  signal?: AbortSignal,
): Promise<Found> {
  const { command, file = '' } = declared;
  const found = command ? await runCommand(workspace, command, declared, signal) : readFile(workspace, file);
  return 'text' in found && found.text.trim() === '' ? { nothing: `${found.name} is empty` } : found;
}
