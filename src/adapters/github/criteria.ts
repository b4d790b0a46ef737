// What an issue says must be true before it is done: a pure function of its text.

import { blocksIn, isProse, isQuoted, withoutComments } from '../../base/markdown-parser.ts';
import { oneLine } from '../../base/text.ts';

const MOST = { criteria: 50, characters: 500 };

const BOX = /^\[[ xX]\]\s+/;
const BOLD_LINE = /^(?:\*\*|__).*(?:\*\*|__):?$/;
const DONE_WHEN = /^[#*_\s]*(?:done when|acceptance criteria|success criteria|definition of done)[*_:#.…\s]*$/i;
/** The boxes that a form makes its author tick are no part of the work. */
const FORMALITY = /^[#*_\s]*(?:code of conduct|prerequisites|pre-?flight|is there an existing issue|terms\b)/i;

type Item = { text: string; isTask: boolean; section: 'done' | 'formality' | 'other' };

function listItems(body: string): Item[] {
  const items: Item[] = [];
  let section: Item['section'] = 'other';
  for (const block of blocksIn(body.split(/\r\n?|\n/)).filter(isProse)) {
    const { kind, parent, content } = block;
    // A list in a quotation is somebody else's.
    if (isQuoted(block)) continue;
    const lines = withoutComments(content.join('\n'))
      .split('\n')
      .map((line) => line.slice(0, 2 * MOST.characters).trim());
    let current: Item | undefined;
    for (const [i, line] of lines.filter(Boolean).entries()) {
      if (i === 0 && parent?.kind === 'item' && parent.children[0] === block) {
        current = { text: line.replace(BOX, ''), isTask: BOX.test(line), section };
        items.push(current);
      } else if (kind === 'heading' || DONE_WHEN.test(line) || BOLD_LINE.test(line)) {
        section = DONE_WHEN.test(line) ? 'done' : FORMALITY.test(line) ? 'formality' : 'other';
        current = undefined;
      } else if (current) current.text += ` ${line}`;
      // A paragraph after the list has moved on to something else.
      else if (section === 'done' && !parent && items.at(-1)?.section === 'done') section = 'other';
    }
  }
  return items;
}

/** The list under "Done when" or "Acceptance criteria" where there is one, and otherwise the task list, ticked or not. */
export function criteriaOf({ body }: { body: string }): string[] {
  const items = listItems(body);
  const stated = items.filter(({ section }) => section === 'done');
  const chosen = stated.length > 0 ? stated : items.filter(({ isTask, section }) => isTask && section !== 'formality');
  return [...new Set(chosen.map(({ text }) => oneLine(text, MOST.characters)))].slice(0, MOST.criteria);
}
