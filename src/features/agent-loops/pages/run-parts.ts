// What is shown of a run both on its own page and in the executive's list of cycles.

import { figure } from '../../../base/format.ts';
import { shortId } from '../../../core/runs/queries.ts';
import { type Content, dotted, facts, type Html, html } from '../../../kit/pages/blocks.ts';
import { badge, toneOf } from '../../../kit/pages/marks.ts';
import { fromNow, runLink, type View } from '../../../kit/pages/view.ts';
import type { LoopMessage } from '../queries.ts';
import type { RunPage } from '../run-page.ts';

/** The state whose colour and shape each of these borrows. */
const LOOKS_LIKE: Record<string, string> = {
  'actions-wait': 'pending',
  'action-failed': 'failed',
  'not-applied': 'ineffective',
};

export const verdictBadge = (verdict: string): Html =>
  badge(verdict, undefined, toneOf(LOOKS_LIKE[verdict] ?? verdict));

/** The operator's words that a run was started with, under their name. */
export const givenWords = ({ trigger }: RunPage): [name: string, words: string] | undefined =>
  trigger && 'from' in trigger
    ? [trigger.kind === 'answer' ? 'Your answer' : 'Your follow-up', trigger.content]
    : undefined;

/** Tries of the same words share an entry, which leads to the last. */
export function followUpList(view: View, { followUps }: RunPage): Content {
  const items = [...new Map(followUps.map(({ run, content }) => [content, run]))].map(
    ([content, run]) => html`<li>${content}<small>${runLink(view, run, `cycle ${shortId(run)}`)}</small></li>`,
  );
  return items.length > 0 && html`<ul class="plain">${items}</ul>`;
}

export const tokensText = ({ input, output }: RunPage['tokens']): Content =>
  input + output > 0 && `${figure(input)} in, ${figure(output)} out`;

/** A decision comes in tags, which are for the program that reads it. */
export const untagged = (text: string): string =>
  text
    .replace(/<(work|gap|level)>/g, '$1: ')
    .replace(/<\/?(nothing|escalate)>/g, '')
    .replace(/<\/(work|gap|level)>\s*/g, '\n')
    .trim();

export const phasesOf = ({ phases }: RunPage): Html =>
  facts(Object.entries(phases).map(([phase, text]) => [phase, phase !== 'log' && untagged(text)]));

export function commentList(view: View, comments: readonly LoopMessage[]): Content {
  const item = ({ id, content, ts, takenBy }: LoopMessage): Html =>
    html`<li id="comment-${id}">${content}<small>${dotted(fromNow(view, ts), takenBy ? runLink(view, takenBy, `read by ${shortId(takenBy)}`) : 'waits for the next run')}</small></li>`;
  return comments.length > 0 && html`<ul class="plain">${comments.map(item)}</ul>`;
}
