// Turns one entry of a proposals block, which anybody may have written, into a proposal.
import { iso } from '../store/clock.ts';
import { count } from '../store/format.ts';
import { sha256 } from '../store/ledger.ts';
import { type Change, type LimitEdit, limitText, PARKED_KINDS, type Proposal } from '../store/ledgers/actions.ts';
import { LIMIT_FIELDS } from '../store/ledgers/runs.ts';
import { didYouMean } from '../store/suggest.ts';
import { isRecord, oneLine, printable, scalarText } from '../store/text.ts';
import { declaredJob, type Workspace } from '../store/workspace.ts';
import type { Block } from './blocks.ts';
import { mergeOf } from './kinds/merge-entry.ts';

export const KINDS = ['cron_edit', 'memory', 'memory_merge', ...PARKED_KINDS] as const;

const LONGEST_NOTE = 2000;
const LONGEST_ENTRY = 4000;

/** With a `flaw`, the proposal is of the kind `invalid` and is there only to be refused. */
export type Submission = { proposal: Proposal; flaw?: string };

/** JSON that does not depend on the order of keys or on layout, so that a formatter cannot change an id. */
function canonical(value: unknown): string {
  return JSON.stringify(value, (_key, inner) =>
    isRecord(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );
}

export const idOf = (block: Pick<Block, 'ts'>, entry: unknown): string =>
  sha256(`${block.ts ?? ''}\n${canonical(entry)}`).slice(0, 12);

export function readEntry(
  workspace: Workspace,
  block: Pick<Block, 'ts' | 'at' | 'source'>,
  entry: unknown,
): Submission {
  const fields = isRecord(entry) ? entry : {};
  const line = (value: unknown, most: number): string =>
    typeof value === 'string' ? oneLine(workspace.redact(value.slice(0, 4 * most)), most) : '';
  const named = scalarText(fields.cron ?? fields.target ?? fields.name ?? fields.title) ?? '';
  const target = declaredJob(workspace, named) ? named : line(named, 200);
  const whole = line(JSON.stringify(entry), LONGEST_ENTRY);
  const change = isRecord(entry) ? changeOf(workspace, entry, target, whole) : 'an entry must be a JSON object';
  const proposal: Proposal = {
    id: idOf(block, entry),
    ...(typeof change === 'string' ? { kind: 'invalid', target, entry: oneLine(whole) } : change),
    reason: line(fields.reason, 500),
    ...(typeof fields.evidence === 'string' ? { evidence: line(fields.evidence, 500) } : {}),
    source: line(block.source, 80) || 'unknown',
    // A date in the future would outrank every honest proposal.
    proposedAt: iso(Math.min(block.at ?? Infinity, workspace.now())),
  };
  return typeof change === 'string' ? { proposal, flaw: oneLine(workspace.redact(change)) } : { proposal };
}

const shown = (value: unknown): string => oneLine(JSON.stringify(value) ?? 'missing', 60);

function changeOf(
  workspace: Workspace,
  entry: Record<string, unknown>,
  target: string,
  whole: string,
): Change | string {
  const kind = KINDS.find((known) => known === (entry.kind ?? 'cron_edit'));
  if (!kind) return `${shown(entry.kind)} is not a kind of action.${didYouMean(shown(entry.kind), KINDS)}`;
  if (kind === 'cron_edit') return editOf(entry, target);
  if (kind === 'memory_merge') return mergeOf(workspace, entry, target);
  if (kind !== 'memory') return { kind, target, entry: whole };

  const given = entry.content ?? entry.value;
  if (!/^[\p{L}\p{N}][\p{L}\p{N} ._-]{0,79}$/u.test(target) || target.includes('..')) {
    return `a note's name is up to 80 letters, digits, spaces, dots and dashes, not ${shown(target)}`;
  }
  if (typeof given !== 'string' || printable(given).trim() === '') return 'a note needs some text as its content';
  if (given.length > LONGEST_NOTE) return `the note has ${given.length} characters, and the most is ${LONGEST_NOTE}`;
  return { kind, target, content: workspace.redact(printable(given).trim()) };
}

function editOf(entry: Record<string, unknown>, target: string): LimitEdit | string {
  const { old = null, new: value, host, jobId } = entry;
  const field = LIMIT_FIELDS.find((known) => known === entry.field);
  if (!target) return 'it does not name a job in "cron"';
  if (!field) return `only ${LIMIT_FIELDS.join(' and ')} can be changed, not ${shown(entry.field)}`;
  if (typeof value !== 'number' || !Number.isSafeInteger(value) || value < 1) {
    return `"new" must be a whole number, 1 or more, not ${shown(value)}`;
  }
  if (old !== null && (typeof old !== 'number' || !Number.isFinite(old))) {
    return `"old" must be a number, or null for no limit, not ${shown(old)}`;
  }
  const hosted = typeof host === 'string' && typeof jobId === 'string';
  const ref = hosted ? { host: oneLine(host, 40), jobId: oneLine(jobId, 200) } : {};
  return { kind: 'cron_edit', target, field, old, new: value, ...ref };
}

/** The change in a few words, without its target. */
export function describeChange(change: Change): string {
  if (change.kind === 'cron_edit') return `${change.field} ${limitText(change.old)} → ${change.new}`;
  if (change.kind === 'memory') return `note: ${oneLine(change.content, 80)}`;
  if (change.kind === 'memory_merge') return `merge: remove ${count(change.remove.length, 'note')}`;
  return change.kind === 'invalid' ? 'an entry that cannot be used' : `${change.kind}: ${oneLine(change.entry, 80)}`;
}

export const headline = (change: Change): string => `${change.target || '?'}: ${describeChange(change)}`;

/** Whether two proposals on one subject ask for the same thing. */
export function sameChange(a: Change, b: Change): boolean {
  const essence = (change: Change): string => {
    if (change.kind === 'cron_edit') return `${change.old} ${change.new}`;
    if (change.kind === 'memory_merge') return canonical([change.sha256, change.remove]);
    return change.kind === 'memory' ? change.content : change.entry;
  };
  return essence(a) === essence(b);
}
