// What an issue says must be true before it is done: a pure function of its text.
import { oneLine } from '../../base/text.ts';
import { unfencedLines } from '../../base/unfenced.ts';

const MOST = { criteria: 50, characters: 500 };

const ITEM = /^\s*(?:[-*+]|\d{1,3}[.)])\s+(\[[ xX]\]\s+)?(\S.*)$/;
const HEADING = /^ {0,3}(?:#{1,6}\s|(?:\*\*|__).*(?:\*\*|__):?$)/;
const DONE_WHEN = /^[#*_\s]*(?:done when|acceptance criteria|success criteria|definition of done)[*_:#.…\s]*$/i;
/** The boxes that a form makes its author tick are no part of the work. */
const FORMALITY = /^[#*_\s]*(?:code of conduct|prerequisites|pre-?flight|is there an existing issue|terms\b)/i;

type Item = { text: string; isTask: boolean; section: 'done' | 'formality' | 'other' };

function proseLines(body: string): string[] {
  const uncommented = body.replace(/<!--[\s\S]*?(?:-->|$)/g, '');
  return unfencedLines(uncommented).map((line) => line.slice(0, 2 * MOST.characters).trimEnd());
}

function listItems(body: string): Item[] {
  const items: Item[] = [];
  let section: Item['section'] = 'other';
  let current: Item | undefined;
  for (const line of proseLines(body)) {
    const [, box, text] = ITEM.exec(line) ?? [];
    if (text) {
      current = { text, isTask: box !== undefined, section };
      items.push(current);
    } else if (DONE_WHEN.test(line) || HEADING.test(line)) {
      section = DONE_WHEN.test(line) ? 'done' : FORMALITY.test(line) ? 'formality' : 'other';
      current = undefined;
    } else if (line === '') current = undefined;
    else if (current) current.text += ` ${line}`;
    // A paragraph after the list has moved on to something else.
    else if (section === 'done' && /^\S/.test(line) && items.at(-1)?.section === 'done') section = 'other';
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
