// Every binary: `loopkeeper` with its subcommands, or one of those by itself. Each loads only when it is called.

import { type Command, CommanderError } from 'commander';
import { version } from '../../../package.json';
import { codeOf, EXIT, isBug, messageOf, Problem } from '../../base/errors.ts';
import { handBackOnExit } from '../../base/permissions.ts';
import { showProgress } from '../../base/progress.ts';
import { type Context, findHome, statePath } from '../../config/workspace.ts';
import { CliCommand, type CommonOptions } from '../../kit/cli/command.ts';
import { printJson, warn, write } from '../../kit/cli/output.ts';
import { commandNamed, commandsOf } from '../../kit/feature.ts';
import { FEATURES } from '../registry.ts';

/** Gives `program` the subcommand that `words` call, or all of them when they call none, as for help or a typo. */
export async function defineLoopkeeper(program: Command, context: Context, words: readonly string[]): Promise<void> {
  program
    .name('loopkeeper')
    .description('Keeps unattended jobs inside limits of time and money, and corrects those limits from their history.')
    .option('--home <dir>', 'the workspace')
    .enablePositionalOptions()
    .helpCommand(false)
    .configureHelp({ subcommandTerm: (command) => command.name() });
  const called = words[words[0] === '--home' ? 2 : words[0]?.startsWith('--home=') ? 1 : 0];
  const all = commandsOf(context);
  // Completion describes all the others.
  const wanted = all.filter(({ name }) => name === called && name !== 'completion');
  if (wanted.length === 0) (await import('../cli/help.ts')).defineHelp(program, words);
  for (const { group, name, load } of wanted.length > 0 ? wanted : all) {
    const command = new CliCommand(context, name).copyInheritedSettings(program).configureHelp({}).helpGroup(group);
    await (await load())(command, context);
    command.lendExamples();
    program.addCommand(command);
  }
}

function currentFolder(): string {
  try {
    return process.cwd();
  } catch {
    // The caller's folder has been deleted. A job that does not need it can still run.
    return '/';
  }
}

export async function runBinary(binary: string): Promise<void> {
  // Copied now, because the clock changes TZ in the real environment.
  const context: Context = { env: { ...process.env }, cwd: currentFolder(), now: Date.now, warn, features: FEATURES };
  const program = new CliCommand(context)
    .exitOverride()
    .configureOutput({ writeOut: (text) => write(1, text), writeErr: (text) => write(2, text) })
    .showHelpAfterError('Add --help to see the usage.');
  try {
    const alone = commandNamed(context, binary);
    if (alone) await (await alone())(program.name(binary), context);
    else await defineLoopkeeper(program, context, process.argv.slice(2));
    program.hook('preAction', (_program, command) => {
      const options = command.optsWithGlobals<CommonOptions>();
      if (!options.json && !options.quiet && context.env.TERM !== 'dumb') showProgress((text) => write(2, text));
      if (process.getuid?.() !== 0) return;
      const home = findHome(context, options.home);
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
