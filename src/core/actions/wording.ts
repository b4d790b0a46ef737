// What is said of an action beside its executable, in the terminal and the browser alike.
import path from 'node:path';
import { hostLabel } from '../../adapters/hosts/kinds.ts';
import { notesFile } from '../../features/memory/notes/memory-note.ts';
import type { Store } from '../workspace/store.ts';
import { type Action, limitText } from './ledger.ts';

/** The line that introduces the executable. */
export function leadOf(store: Store, action: Action): string {
  switch (action.kind) {
    case 'cron_edit': {
      const where = action.host
        ? `in ${hostLabel(action.host)} (job ${action.jobId})`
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

/** What is said in support of it. */
export function remarks({ evidence, effect, validation }: Action): [name: string, text: string][] {
  const all = { Evidence: evidence, 'Predicted effect': effect, Validation: validation };
  return Object.entries(all).flatMap(([name, text]) => (text ? [[name, text]] : []));
}

/** Its reason, and the remarks. */
export const grounds = (action: Action): [name: string, text: string][] =>
  action.reason ? [['Reason', action.reason], ...remarks(action)] : remarks(action);

export const whyWaiting = ({ intent, why }: Action): string =>
  intent ? 'applying it was begun and is not confirmed yet' : why;
