// What reaches a loop between its runs: directives, comments and events.

import { randomBytes } from 'node:crypto';
import { refusal, usageError } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import { requireOperator } from '../../core/actions/require-operator.ts';
import type { Store } from '../../core/workspace/store.ts';
import { safeText } from './engine/session.ts';
import { findLoopRun, requireAgent } from './find.ts';
import { loopLedger, type MessageKind } from './ledger.ts';
import { type LoopMessage, messagesOfKind, pendingMessages } from './queries.ts';

export const LONGEST = { directive: 2000, comment: 2000, answer: 8000, 'follow-up': 8000, event: 256 << 10 };

/** More than this could not be read by the runs to come, so it is refused and not lost. */
const MOST_WAITING = 100;

/** Text as it is recorded and shown to a model. */
export function checkedText(store: Store, what: keyof typeof LONGEST, given: string): string {
  if (given.length > LONGEST[what])
    throw usageError(`The ${what} has ${given.length} characters, and the most is ${LONGEST[what]}.`);
  const text = safeText(store, given).trim();
  if (text === '') throw usageError(`The ${what} is empty.`);
  return text;
}

export function addMessage(store: Store, kind: MessageKind, job: string, text: string, on?: string): LoopMessage {
  const [id, content] = [randomBytes(4).toString('hex'), checkedText(store, kind, text)];
  return store.transact(() => {
    const waiting = (): LoopMessage[] => pendingMessages(store, job).filter((message) => message.kind === kind);
    const twin = waiting().find((message) => message.content === content && message.on === (on ?? null));
    if (twin) return twin;
    if (waiting().length >= MOST_WAITING) throw refusal(`${MOST_WAITING} ${kind}s already wait for ${job} to run.`);
    store.append(loopLedger, { type: `${kind}.added`, id, job, on, content });
    return waiting().at(-1) as LoopMessage;
  });
}

/** A model takes these as the operator's own words, so no job may write them. */
export function addDirective(store: Store, job: string, text: string): LoopMessage {
  requireOperator(store);
  return addMessage(store, 'directive', requireAgent(store, job), text);
}

/** A comment on one run, or for a loop in general. */
export function addComment(store: Store, about: { run: string } | { job: string }, text: string): LoopMessage {
  requireOperator(store);
  const on = 'run' in about ? findLoopRun(store, about.run) : { job: requireAgent(store, about.job), run: undefined };
  return addMessage(store, 'comment', on.job, text, on.run);
}

export function removeDirective(store: Store, prefix: string): LoopMessage {
  requireOperator(store);
  return store.transact(() => {
    const matches = messagesOfKind(store, 'directive').filter(({ id }) => prefix !== '' && id.startsWith(prefix));
    const [found] = matches;
    if (!found || matches.length > 1) {
      const cause = found ? 'starts several ids' : 'is not the id of a directive';
      throw usageError(`"${oneLine(prefix, 40)}" ${cause}. "loopkeeper directives list" shows them.`);
    }
    if (found.state !== 'removed')
      store.append(loopLedger, { type: 'directive.removed', id: found.id, job: found.job });
    return { ...found, state: 'removed' };
  });
}
