import { EXIT } from '../../../base/errors.ts';
import { openWorkspace } from '../../../config/workspace.ts';
import { type Definition, present, wholeNumber } from '../../../kit/cli/command.ts';
import { toTerminal } from '../../../kit/cli/terminal.ts';
import * as is from '../../../kit/fields.ts';
import { about, maybe } from '../../../kit/fields.ts';
import { type Operation, operation } from '../../../kit/operation.ts';
import { recall } from '../brain/open.ts';

export const recallCommand: Definition = (command, context) => {
  command
    .description('search the memory and documents that dream-digest has taken in')
    .argument('<query...>', 'words, and phrases in double quotes')
    .option('--limit <n>', 'the most pages to show', wholeNumber, 10);
  command.runs<{ limit: number }>('loopkeeper recall feed timeout', async (options, words: string[]) => {
    const query = words.join(' ');
    const { hits, filled } = await recall(await openWorkspace(context, options), query, options.limit);
    if (hits.length > 0 || options.json) {
      present(options, { query, hits }, () =>
        toTerminal([{ items: hits.map(({ page, excerpt }) => [page, excerpt]) }], context.env),
      );
    }
    if (hits.length > 0) return;
    process.exitCode = EXIT.no;
    if (!filled) context.warn('Nothing has been taken into the brain yet. "loopkeeper dream-digest" does that.');
    else if (!options.quiet)
      context.warn(`No page matches "${query}". Text is searchable after the next dream-digest.`);
  });
};

export const MEMORY_TOOLS: Operation[] = [
  operation({
    name: 'recall',
    description: 'Search the memory and documents that the nightly digest has taken in.',
    writes: false,
    input: {
      query: about('words, and phrases in double quotes', is.line(1000)),
      limit: maybe('the most pages to give (default: 10)', is.whole(1, 100)),
    },
    async run(store, { query, limit = 10 }) {
      const { hits, filled } = await recall(store, query, limit);
      if (!filled) store.warn('Nothing has been taken into the brain yet. "loopkeeper dream-digest" does that.');
      return { query, hits };
    },
  }),
];
