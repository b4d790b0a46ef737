// The short ways in which an operator writes an experiment's change.
import { usageError } from '../../base/errors.ts';
import { oneLine, tryJson } from '../../base/text.ts';

export type Shorthand = { set?: string; memory?: string; action?: string };

/** The entry of a proposals block that the shorthand stands for. */
export function entryFrom({ set, memory, action }: Shorthand): unknown {
  const wrong = (flag: string, form: string, given: string): Error =>
    usageError(`${flag} takes ${form}, not "${oneLine(given, 60)}".`);
  if (set !== undefined) {
    const [, cron, field, value] = /^(?:jobs\.)?(.+)\.(\w+) *= *(\d+)$/.exec(set.trim()) ?? [];
    if (!cron) throw wrong('--set', 'a job, a limit and a whole number, such as digest.timeoutSeconds=600', set);
    return { kind: 'cron_edit', cron, field, new: Number(value) };
  }
  if (memory !== undefined) {
    const [, name, content] = /^([^=]+)=(.*)$/s.exec(memory) ?? [];
    if (!name) throw wrong('--memory', 'a name and a text, such as "retry=Retry the feed once."', memory);
    return { kind: 'memory', name: name.trim(), content };
  }
  if (action === undefined) throw usageError('An experiment needs a change. Give --set, --memory or --action.');
  const entry = tryJson(action.trim());
  if (entry === undefined)
    throw wrong('--action', 'JSON such as {"kind": "note", "name": "…", "content": "…"}', action);
  return entry;
}
