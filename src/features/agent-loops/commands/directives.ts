import { wallMinute } from '../../../base/clock.ts';
import { type CommonOptions, type Definition, open, withCommonFlags } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/output.ts';
import { toTerminal } from '../../../kit/cli/terminal.ts';
import { requireAgent } from '../find.ts';
import { EXECUTIVE } from '../manifest.ts';
import { addDirective, removeDirective } from '../messages.ts';
import { messagesOfKind } from '../queries.ts';

export const directivesCommand: Definition = (command, context) => {
  command.name('directives').description('standing instructions for the executive or a loop');

  const list = command
    .command('list', { isDefault: true })
    .description('list them: pending until a run has taken one in, and then incorporated')
    .option('--loop <name>', "only this loop's")
    .option('--all', 'also those that were removed');
  withCommonFlags(list, { example: 'loopkeeper directives list' }).action(async () => {
    const options = list.optsWithGlobals<CommonOptions & { loop?: string; all?: boolean }>();
    const store = await open(context, { ...options, dryRun: true });
    const found = messagesOfKind(store, 'directive', options.loop && requireAgent(store, options.loop));
    const directives = found.filter(({ state }) => options.all || state !== 'removed');
    const items = directives.map(({ id, job, state, ts, content }) => [
      `${id} for ${job}, ${wallMinute(Date.parse(ts), store.config.timezone)}: ${state}`,
      content,
    ]);
    present(options, { directives }, () =>
      items.length > 0 ? toTerminal([{ items }], context.env) : 'There are no directives.',
    );
  });

  const add = command
    .command('add')
    .description('add one, which every later run is briefed with')
    .argument('<text...>')
    .option('--loop <name>', 'the loop that it is for', EXECUTIVE);
  withCommonFlags(add, {
    writes: true,
    example: 'loopkeeper directives add "Leave production alone on Fridays"',
  }).action(async (words: string[]) => {
    const options = add.optsWithGlobals<CommonOptions & { loop: string }>();
    const directive = addDirective(await open(context, options), options.loop, words.join(' '));
    present(
      options,
      directive,
      () => `${options.dryRun ? 'Would add' : 'Added'} the directive ${directive.id} for ${directive.job}.`,
    );
  });

  const remove = command.command('remove').description('withdraw one').argument('<id>');
  withCommonFlags(remove, { writes: true, example: 'loopkeeper directives remove 7c21' }).action(async (id: string) => {
    const options = remove.optsWithGlobals<CommonOptions>();
    const directive = removeDirective(await open(context, options), id);
    present(options, directive, () => `${options.dryRun ? 'Would remove' : 'Removed'} the directive ${directive.id}.`);
  });
};
