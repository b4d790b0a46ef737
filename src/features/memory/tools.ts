import * as is from '../../kit/fields.ts';
import { about, maybe } from '../../kit/fields.ts';
import { type Operation, operation } from '../../kit/operation.ts';
import { recall } from './brain/recall.ts';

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
