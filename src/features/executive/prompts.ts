// What the model is asked in each phase, and reading what it decided.

import { oneLine } from '../../base/text.ts';
import { NOTES_HEADING } from '../agent-loops/engine/passages.ts';
import type { Choice } from '../agent-loops/ledger.ts';

export const MOST_ESCALATIONS = 3;

export const ROLE = `You look after the operator's work while they are away. A cycle has four phases, which you are \
given in turn: orient, decide, act and log. Do one useful thing well, or nothing: a needless action costs the operator \
more than a quiet cycle.`;

export const ORIENT = `Phase 1, orient. Look into whatever in the briefing needs it, and then say in a few sentences \
how things stand: what has changed, what is stuck, and what matters most. Decide nothing yet.`;

const escalation = (left: number): string =>
  left > 0
    ? `or, only if you cannot go on without the operator, <escalate>one question that makes sense by itself</escalate>. \
The cycle then waits for the answer. You may escalate ${left} more time${left === 1 ? '' : 's'}.`
    : 'You may not escalate now: go ahead on what you know, or do nothing.';

export const decisionForm = (escalationsLeft: number): string => `End your reply with one of these:
<work>the one thing that you will do</work> <gap>a short name for the gap that it closes</gap> <level>N</level>
where N is how far it involves the operator: 1 not at all, 2 a note for later, 3 a proposal to review, 4 an interruption, 5 an emergency;
or <nothing>why not</nothing>, which you may follow with "${NOTES_HEADING}" to replace your notes;
${escalation(escalationsLeft)}`;

export const DECIDE =
  'Phase 2, decide. Choose one piece of work, or none, and say why. Leave alone any gap that is cooling down.';

export const answered = (answer: string, delay: string): string =>
  `The operator has answered, ${delay} later:\n\n${answer}\n\nThings may have changed meanwhile. Decide again in the light of the answer.`;

export const ACT = `Phase 3, act. Do the work that you chose: check what you need to, and file each change with \
propose_action. Then say in a few sentences what you filed and what became of it.`;

export const LOG = 'Phase 4, log. Write the report of this cycle, with its citations and your updated notes.';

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
