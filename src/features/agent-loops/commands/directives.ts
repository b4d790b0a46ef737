import { wallMinute } from '../../../base/clock.ts';
import type { Definition } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/output.ts';
import { toTerminal } from '../../../kit/cli/terminal.ts';
import { requireAgent } from '../find.ts';
import { EXECUTIVE } from '../manifest.ts';
import { addDirective, removeDirective } from '../messages.ts';
import { messagesOfKind } from '../queries.ts';

export const directivesCommand: Definition = (command) => {
  command.description('standing instructions for the executive or a loop');

  const list = command
    .verb('list', 'list them: pending until a run has taken one in, and then incorporated', { isDefault: true })
    .option('--loop <name>', "only this loop's")
    .option('--all', 'also those that were removed');
  list.reads<{ loop?: string; all?: boolean }>('loopkeeper directives list', (store, options) => {
    const found = messagesOfKind(store, 'directive', options.loop && requireAgent(store, options.loop));
    const directives = found.filter(({ state }) => options.all || state !== 'removed');
    const items = directives.map(({ id, job, state, ts, content }) => [
      `${id} for ${job}, ${wallMinute(Date.parse(ts), store.config.timezone)}: ${state}`,
      content,
    ]);
    present(options, { directives }, () =>
      items.length > 0 ? toTerminal([{ items }], store.env) : 'There are no directives.',
    );
  });

  const add = command
    .verb('add', 'add one, which every later run is briefed with')
    .argument('<text...>')
    .option('--loop <name>', 'the loop that it is for', EXECUTIVE);
  const addExample = 'loopkeeper directives add "Leave production alone on Fridays"';
  add.writes<{ loop: string }>(addExample, (store, options, words: string[]) => {
    const directive = addDirective(store, options.loop, words.join(' '));
    const text = `${options.dryRun ? 'Would add' : 'Added'} the directive ${directive.id} for ${directive.job}.`;
    present(options, directive, text);
  });

  const remove = command.verb('remove', 'withdraw one').argument('<id>');
  remove.writes('loopkeeper directives remove 7c21', (store, options, id: string) => {
    const directive = removeDirective(store, id);
    present(options, directive, `${options.dryRun ? 'Would remove' : 'Removed'} the directive ${directive.id}.`);
  });
};
