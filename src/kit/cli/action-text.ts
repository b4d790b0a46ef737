import { wallMinute } from '../../base/clock.ts';
import { oneLine, printable } from '../../base/text.ts';
import type { ActionStore } from '../../core/actions/kinds/kinds.ts';
import type { Action } from '../../core/actions/ledger.ts';
import { expiryOf } from '../../core/actions/queries.ts';
import { actionLine, grounds, whyWaiting, wordingOf } from '../../core/actions/wording.ts';
import type { Store } from '../../core/workspace/store.ts';
import { toTerminal } from './terminal.ts';

/** A report's parts are cut and have their spaces folded, and in a diff or an argument every space counts. */
export const verbatimLines = (text: string, margin = '| '): string[] =>
  printable(text)
    .replace(/\n$/, '')
    .split('\n')
    .map((line) => `  ${margin}${line}`);

export function outputLines({ result }: Action): string[] {
  return result?.output.trim() ? ['  Output:', ...verbatimLines(result.output)] : [];
}

/** Exactly what the action does, and what it printed if it has run. */
export function exactLines(store: ActionStore, action: Action): string[] {
  const { lead, executable, layout } = wordingOf(store, action);
  const body = layout === 'in-lead' ? [] : verbatimLines(executable(action), layout === 'marked' ? '' : undefined);
  return [`  ${oneLine(lead(store, action), 1000)}`, ...body, ...outputLines(action)];
}

function pendingFacts(store: Store, action: Action): string[] {
  const time = (at: number): string => wallMinute(at, store.config.timezone);
  return [
    ...grounds(action).map(([name, text]) => `${name}: ${text}`),
    `Waits because: ${whyWaiting(action)}`,
    `From ${action.source}, ${time(Date.parse(action.proposedAt))}. Expires ${time(expiryOf(store, action))}.`,
  ];
}

export function pendingText(store: ActionStore, action: Action, before = ''): string {
  const title = toTerminal([{ title: before + actionLine(store, action) }], store.env);
  const facts = pendingFacts(store, action).map((fact) => `  ${oneLine(fact, 2000)}`);
  return [title, ...exactLines(store, action), ...facts].join('\n');
}
