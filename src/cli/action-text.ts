// An action in full, for whoever has to decide on it.
import path from 'node:path';
import { notesFile } from '../actions/kinds/memory-note.ts';
import { expiryOf } from '../actions/pending.ts';
import { executableOf } from '../actions/proposal.ts';
import { wallMinute } from '../store/clock.ts';
import { type Action, limitText } from '../store/ledgers/actions.ts';
import type { Store } from '../store/store.ts';
import { oneLine, printable } from '../store/text.ts';
import { toTerminal } from './terminal.ts';
import { actionLine } from './wording.ts';

/** A report's parts are cut and have their spaces folded, and in a diff or an argument every space counts. */
export const verbatim = (text: string, margin = '| '): string[] =>
  printable(text)
    .replace(/\n$/, '')
    .split('\n')
    .map((line) => `  ${margin}${line}`);

function lead(store: Store, action: Action): string {
  switch (action.kind) {
    case 'cron_edit': {
      const where = action.host
        ? `in OpenClaw (job ${action.jobId})`
        : 'as an override; the config file is not touched';
      return `Change: set ${action.field} from ${limitText(action.old)} to ${action.new} ${where}`;
    }
    case 'memory':
      return `Change: add this to ${notesFile(store)}`;
    case 'memory_merge':
      return `Change: remove the lines marked - from ${path.join(store.memory, action.target)}; those marked = stay`;
    case 'command':
      return `Change: run this once, for at most ${action.timeoutSeconds} s. It cannot be undone`;
    case 'file_edit':
      return `Change: ${action.before === null ? 'create' : 'edit'} this file`;
    case 'notify':
      return 'Change: send you this';
    case 'spawn':
      return `Change: start a helper of the kind ${action.target} with this task`;
    default:
      return 'Entry:';
  }
}

export function outputLines({ result }: Action): string[] {
  return result?.output.trim() ? ['  Output:', ...verbatim(result.output)] : [];
}

/** Exactly what the action does, and what it printed if it has run. */
export function exactLines(store: Store, action: Action): string[] {
  const margin = action.kind === 'memory_merge' ? '' : undefined;
  const body = action.kind === 'cron_edit' ? [] : verbatim(executableOf(action), margin);
  return [`  ${oneLine(lead(store, action), 1000)}`, ...body, ...outputLines(action)];
}

/** What is said in support of it. */
export function remarks({ evidence, effect, validation }: Action): [name: string, text: string][] {
  const all = { Evidence: evidence, 'Predicted effect': effect, Validation: validation };
  return Object.entries(all).flatMap(([name, text]) => (text ? [[name, text]] : []));
}

function pendingFacts(store: Store, action: Action): string[] {
  const time = (at: number): string => wallMinute(at, store.config.timezone);
  return [
    ...(action.reason ? [`Reason: ${action.reason}`] : []),
    ...remarks(action).map(([name, text]) => `${name}: ${text}`),
    `Waits because: ${action.intent ? 'applying it was begun and is not confirmed yet' : action.why}`,
    `From ${action.source}, ${time(Date.parse(action.proposedAt))}. Expires ${time(expiryOf(store, action))}.`,
  ];
}

export function pendingText(store: Store, action: Action, before = ''): string {
  const title = toTerminal([{ title: before + actionLine(action) }], store.env);
  const facts = pendingFacts(store, action).map((fact) => `  ${oneLine(fact, 2000)}`);
  return [title, ...exactLines(store, action), ...facts].join('\n');
}
