// What every command shares: its common flags, its workspace, and how it ends.
import fs from 'node:fs';
import { Command, CommanderError, InvalidArgumentError } from 'commander';
import { version } from '../../../package.json';
import { codeOf, EXIT, isBug, messageOf, Problem } from '../../base/errors.ts';
import { handBackOnExit } from '../../base/ownership.ts';
import {
  type Context,
  findHome,
  openWorkspace,
  statePath,
  type Workspace,
  type WorkspaceOptions,
} from '../../config/workspace.ts';
import { openStore, type Store } from '../../core/workspace/store.ts';
import { type OutputOptions, printJson, warn, write } from './output.ts';

export type CommonOptions = WorkspaceOptions & OutputOptions;

/** Gives a command its name, flags and action, whether it is a binary of its own or a verb of `loopkeeper`. */
export type Definition = (command: Command, context: Context) => void;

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

function currentFolder(): string {
  try {
    return process.cwd();
  } catch {
    // The caller's folder has been deleted. A job that does not need it can still run.
    return '/';
  }
}

export async function runProgram(define: (program: Command, context: Context) => void | Promise<void>): Promise<void> {
  // Copied now, because the clock changes TZ in the real environment.
  const context: Context = { env: { ...process.env }, cwd: currentFolder(), now: Date.now, warn };
  const program = new Command()
    .exitOverride()
    .configureOutput({ writeOut: (text) => write(1, text), writeErr: (text) => write(2, text) })
    .showHelpAfterError('Add --help to see the usage.');
  try {
    await define(program, context);
    program.hook('preAction', (_program, command) => {
      if (process.getuid?.() !== 0) return;
      const home = findHome(context, command.optsWithGlobals<CommonOptions>().home);
      // What a job itself makes in the workspace is as it would be without us.
      handBackOnExit(home, command.name() === 'loop-run' ? statePath({ home }) : home);
    });
    await program.version(version).parseAsync();
  } catch (error) {
    process.exitCode = report(error);
  }
}

/** Neither SQLite's errors nor a failed write's say which file it was, or what to do. */
function diskHint(error: unknown): string {
  const isDisk = /^(ENOSPC|EDQUOT|EROFS|SQLITE_(FULL|IOERR|CANTOPEN|READONLY))/.test(codeOf(error));
  const causes = "The workspace's disk may be full or read-only, or a file in state/ may be another user's";
  return isDisk ? `. ${causes}; "loopkeeper doctor" checks it.` : '';
}

function report(error: unknown): number {
  if (error instanceof CommanderError && error.exitCode === 0) return EXIT.done;
  const exitCode =
    error instanceof CommanderError ? EXIT.usage : error instanceof Problem ? error.exitCode : EXIT.fault;
  if (!(error instanceof CommanderError))
    warn(
      error instanceof Error && isBug(error)
        ? `loopkeeper has a bug: ${error.stack}`
        : messageOf(error) + diskHint(error),
    );
  const ownArguments = process.argv.includes('--') ? process.argv.slice(0, process.argv.indexOf('--')) : process.argv;
  if (ownArguments.includes('--json')) printJson({ error: messageOf(error), exitCode });
  return exitCode;
}
