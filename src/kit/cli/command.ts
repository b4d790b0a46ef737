// What every command shares: its common flags, its workspace, and how it ends.

import fs from 'node:fs';
import { Command, type CommandOptions, InvalidArgumentError } from 'commander';
import { type Context, openWorkspace, type Workspace, type WorkspaceOptions } from '../../config/workspace.ts';
import { syncToRead } from '../../core/fleet.ts';
import { openStore, type Store } from '../../core/workspace/store.ts';
import { printJson, write } from './output.ts';

export type CommonOptions = WorkspaceOptions & OutputOptions;

/** Gives a command its flags and action, whether it is a binary of its own or a verb of `loopkeeper`. */
export type Definition = (command: CliCommand, context: Context) => void | Promise<void>;

/** `args` are the command's arguments, whose types the handler states. */
type Handler<Own> = (options: CommonOptions & Own, ...args: never[]) => void | Promise<void>;
type StoreHandler<Own> = (store: Store, options: CommonOptions & Own, ...args: never[]) => void | Promise<void>;

/** A definition ends with `reads`, `writes` or `runs`, whose `Own` is the type of the command's own flags. */
export class CliCommand extends Command {
  private readonly context: Context;
  private example?: string;

  constructor(context: Context, name?: string) {
    super(name);
    this.context = context;
  }

  override createCommand(name?: string): CliCommand {
    return new CliCommand(this.context, name);
  }

  /** Adds a subcommand. `usage` is its name and then any arguments. */
  verb(usage: string, description: string, settings?: CommandOptions): CliCommand {
    return this.command(usage, settings).description(description);
  }

  withAt(): this {
    return this.option('--at <time>', 'act as if it were this ISO 8601 time');
  }

  withDryRun(): this {
    return this.option('--dry-run', 'say what would happen, and change nothing');
  }

  withHome(): this {
    return this.option('--home <dir>', 'the workspace (default: $LOOPKEEPER_HOME, this folder, or ~/.loopkeeper)');
  }

  withExample(example: string): this {
    this.example = example;
    return this.addHelpText('after', `\nExample:\n  ${example}`);
  }

  /** A command that only groups others shows the first one's example. */
  lendExamples(): void {
    const children = this.commands as CliCommand[];
    for (const child of children) child.lendExamples();
    const first = children.find(({ example }) => example)?.example;
    if (first && !this.example) this.withExample(first);
  }

  /** For a handler that opens the workspace in its own way, or not at all. */
  runs<Own>(example: string, handler: Handler<Own>): void {
    this.withExample(example)
      .withHome()
      .option('--json', 'print one JSON value')
      .option('--quiet', 'print only problems')
      .action(() => handler(this.optsWithGlobals(), ...(this.processedArgs as never[])));
  }

  /** The store is a dry run's, which shows a dead run as one and writes nothing. */
  reads<Own>(example: string, handler: StoreHandler<Own>): void {
    this.runs<Own>(example, async (options, ...args) =>
      handler(await open(this.context, { ...options, dryRun: true, fleet: 'read' }), options, ...args),
    );
  }

  writes<Own>(example: string, handler: StoreHandler<Own>): void {
    this.withDryRun().runs<Own>(example, async (options, ...args) =>
      handler(await open(this.context, options), options, ...args),
    );
  }
}

export function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It must be a whole number, 1 or more.');
  return Number(text);
}

/** In a fleet it first catches up with the other machines: for good if it is only to `read`, and not if that comes `later`. */
export async function open(
  context: Context,
  options: WorkspaceOptions & { fleet?: 'read' | 'later' },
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
  if (options.fleet === 'read') await syncToRead(workspace);
  const store = await openStore(workspace, canDoWithout && (() => canDoWithout(workspace)));
  if (!options.fleet) await store.fleet?.sync(store);
  return store;
}

/** For a tick that has written and recorded all. Left to itself, Node would first spend milliseconds on its heap. */
export async function exitAtOnce(store: Store, exitCode: number): Promise<never> {
  await store.fleet?.sent();
  store.close();
  process.exit(exitCode);
}

export type OutputOptions = { json?: boolean; quiet?: boolean };

/** Of several lines, those that are no text are left out. */
type Printable = string | (string | false | null | undefined)[];

/** Prints a command's result as JSON, as text, or under `--quiet` not at all. */
export function present({ json, quiet }: OutputOptions, value: unknown, text: Printable | (() => Printable)): void {
  if (json) printJson(value);
  if (json || quiet) return;
  const lines = [typeof text === 'function' ? text() : text].flat().filter((line) => typeof line === 'string');
  write(1, `${lines.join('\n')}\n`);
}
