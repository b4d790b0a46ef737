// Reading what the model decided.
import type { Choice } from '../../store/ledgers/loops.ts';
import { oneLine } from '../../store/text.ts';

export type Decision = Choice &
  ({ to: 'act'; work: string } | { to: 'rest'; why: string } | { to: 'ask'; question: string });

const LONGEST_QUESTION = 2000;

/** Undefined when the reply holds no decision. A question outranks any work, so that doubt never leads to action. */
export function readDecision(reply: string): Decision | undefined {
  const tag = (name: string): string | undefined => {
    // A tag in backticks is being talked about, and so is one that is left open while another follows.
    const pattern = new RegExp(`(?<!\`)<${name}>((?:(?!<${name}>)[\\s\\S])*?(?=</${name}>)|[^<]*$)`, 'gi');
    const text = [...reply.matchAll(pattern)].at(-1)?.[1]?.trim();
    return text && !/^(none|n\/a|no|-)\.?$/i.test(text) ? text : undefined;
  };
  const [question, work, why, gap] = ['escalate', 'work', 'nothing', 'gap'].map(tag);
  const level = Number(tag('level'));
  const choice = { gap: gap && gapName(gap), level: [1, 2, 3, 4, 5].includes(level) ? level : undefined };
  if (question) return { to: 'ask', question: oneLine(question, LONGEST_QUESTION), ...choice };
  if (work) return { to: 'act', work: oneLine(work), ...choice };
  return why ? { to: 'rest', why: oneLine(why) } : undefined;
}

/** "System health" and "system_health" are one gap. */
export const gapName = (text: string): string =>
  oneLine(text, 60)
    .toLowerCase()
    .replace(/[\s-]+/g, '_');
