// Reading what the model decided.

import { oneLine } from '../../base/text.ts';
import type { Choice } from '../agent-loops/ledger.ts';

export type CycleDecision = Choice &
  ({ to: 'act'; work: string } | { to: 'rest'; why: string } | { to: 'ask'; question: string });

const LONGEST_QUESTION = 2000;

const ANY_TAG = /<\/?(escalate|work|nothing|gap|level)\b/i;
const PLACEHOLDER = /^(|none|n\/a|no|-)\.?$/i;

/** What the last tag of this name holds. One that is left open while another follows is only being talked about. */
function textOfTag(reply: string, name: string): string | undefined {
  const pieces = reply
    .replace(/<(\w+) ?\/>/g, '<$1></$1>')
    .split(new RegExp(`<${name}(?:\\s[^<>]*)?>(?!\`)`, 'i'))
    .slice(1);
  const texts = pieces.flatMap((piece, i) => {
    const end = piece.search(new RegExp(`</${name}\\s*>`, 'i'));
    if (end >= 0) return piece.slice(0, end);
    return i === pieces.length - 1 && !ANY_TAG.test(piece) ? piece : [];
  });
  return texts.at(-1)?.trim();
}

/**
 * Undefined when the reply holds no decision, or both work and a reason to do nothing. A question outranks any work.
 * So doubt never leads to action.
 */
export function readDecision(reply: string): CycleDecision | undefined {
  const tag = (name: string): string | undefined => {
    const text = textOfTag(reply, name);
    return text === undefined || PLACEHOLDER.test(text) ? undefined : text;
  };
  const [question, work, why, gap] = ['escalate', 'work', 'nothing', 'gap'].map(tag);
  const level = Number(tag('level'));
  const choice = { gap: gap && gapName(gap), level: [1, 2, 3, 4, 5].includes(level) ? level : undefined };
  if (question) return { to: 'ask', question: oneLine(question, LONGEST_QUESTION), ...choice };
  if (work) return why ? undefined : { to: 'act', work: oneLine(work), ...choice };
  if (textOfTag(reply, 'nothing') === undefined) return undefined;
  return { to: 'rest', why: oneLine(why ?? 'it gave no reason.') };
}

/** "System health." and "`system_health`" are one gap. */
export const gapName = (text: string): string =>
  oneLine(text, 60)
    .toLowerCase()
    .replace(/^[\s*_`"'“]+|[\s*_`"'”.]+$/g, '')
    .replace(/[\s-]+/g, '_');
