// What every command shares: its common flags, its workspace, and how it ends.
import fs from 'node:fs';
import { type Command, InvalidArgumentError } from 'commander';
import { type Context, openWorkspace, type Workspace, type WorkspaceOptions } from '../../config/workspace.ts';
import { openStore, type Store } from '../../core/workspace/store.ts';
import type { OutputOptions } from './output.ts';

export type CommonOptions = WorkspaceOptions & OutputOptions;

/** Gives a command its name, flags and action, whether it is a binary of its own or a verb of `loopkeeper`. */
export type Definition = (command: Command, context: Context) => void | Promise<void>;

type Flags = { writes?: boolean; at?: boolean; example: string };

const examples = new WeakMap<Command, string>();

export function withExample(command: Command, example: string): Command {
  examples.set(command, example);
  return command.addHelpText('after', `\nExample:\n  ${example}`);
}

/** A command that only groups others shows the first one's example. */
export function lendExamples(command: Command): void {
  for (const child of command.commands) lendExamples(child);
  const [first] = command.commands.flatMap((child) => examples.get(child) ?? []);
  if (first && !examples.has(command)) withExample(command, first);
}

export function withCommonFlags(command: Command, { writes, at, example }: Flags): Command {
  if (at) command.option('--at <time>', 'act as if it were this ISO 8601 time');
  if (writes) command.option('--dry-run', 'say what would happen, and change nothing');
  return withExample(command, example)
    .option('--home <dir>', 'the workspace (default: $LOOPKEEPER_HOME, this folder, or ~/.loopkeeper)')
    .option('--json', 'print one JSON value')
    .option('--quiet', 'print only problems');
}

export function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It must be a whole number, 1 or more.');
  return Number(text);
}

export async function open(
  context: Context,
  options: WorkspaceOptions,
  canDoWithout?: (workspace: Workspace) => boolean,
): Promise<Store> {
  const workspace = await openWorkspace(context, options);
  // A path that is mistyped, or a workspace that was moved, would otherwise lift every limit without a word.
  const isNew = !fs.existsSync(workspace.home);
  const isNamed = Boolean(options.home ?? context.env.LOOPKEEPER_HOME);
  if (isNew && isNamed) context.warn(`The workspace ${workspace.home} does not exist yet, so no config applies.`);
  if (isNew && !isNamed) {
    const made = `Made a new workspace at ${workspace.home}, with no config, limit or pause.`;
    process.once(
      'exit',
      () => fs.existsSync(workspace.home) && context.warn(`${made} If yours is elsewhere, set LOOPKEEPER_HOME.`),
    );
  }
  return openStore(workspace, canDoWithout && (() => canDoWithout(workspace)));
}
