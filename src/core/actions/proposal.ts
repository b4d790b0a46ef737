// Turns one entry of a proposals block, which anybody may have written, into a proposal.
import { iso } from '../../base/clock.ts';
import { didYouMean } from '../../base/suggest.ts';
import { isRecord, oneLine, scalarText, sha256 } from '../../base/text.ts';
import { declaredJob, type Workspace } from '../../config/workspace.ts';
import type { Block } from './blocks.ts';
import { HOLDS_SECRET } from './kinds/exact.ts';
import { canonical, LONGEST_ENTRY, type ProposalEntry, REMARKS, shown } from './kinds/kind.ts';
import { KINDS, kindNamed } from './kinds/kinds.ts';
import type { Change, Proposal } from './ledger.ts';

/** With a `flaw`, the proposal is of the kind `invalid` and is there only to be refused. */
export type Submission = { proposal: Proposal; flaw?: string };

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
  const file = fields.kind === 'file_edit' ? fields.path : undefined;
  const named = scalarText(file ?? fields.cron ?? fields.target ?? fields.name ?? fields.title) ?? '';
  const target = declaredJob(workspace, named) ? named : line(named, 200);
  const whole = line(JSON.stringify(entry), LONGEST_ENTRY);
  const change = isRecord(entry) ? changeOf(workspace, { fields, target, whole }) : 'an entry must be a JSON object';
  const proposal: Proposal = {
    id: idOf(block, entry),
    ...(typeof change === 'string' ? { kind: 'invalid', target, entry: remainsOf(whole, change) } : change),
    reason: line(fields.reason, 500),
    ...Object.fromEntries(
      REMARKS.flatMap((key) => (typeof fields[key] === 'string' ? [[key, line(fields[key], 500)]] : [])),
    ),
    source: line(block.source, 80) || 'unknown',
    // A date in the future would outrank every honest proposal.
    proposedAt: iso(Math.min(block.at ?? Infinity, workspace.now())),
  };
  if (typeof change === 'string') return { proposal, flaw: oneLine(workspace.redact(change)) };

  // What we found ourselves comes first, so that the proposer's word cannot pass for it.
  const found = change.kind !== 'invalid' && kindNamed(change.kind).validate?.(workspace, change);
  const claim = proposal.validation ? ` The proposer adds: ${proposal.validation}` : '';
  return { proposal: found ? { ...proposal, validation: line(found, 500) + claim } : proposal };
}

/** A secret that shows in a command line or a diff may not be recognised in the JSON that asked for it. */
const remainsOf = (whole: string, flaw: string): string =>
  flaw.endsWith(HOLDS_SECRET) ? '[redacted]' : oneLine(whole);

function changeOf(workspace: Workspace, entry: ProposalEntry): Change | string {
  const given = entry.fields.kind ?? 'cron_edit';
  const kind = KINDS.find((known) => known === given);
  if (!kind) return `${shown(given)} is not a kind of action.${didYouMean(shown(given), KINDS)}`;
  return kindNamed(kind).read(workspace, entry);
}

/** The change in a few words, without its target. */
export const describeChange = (change: Change): string =>
  change.kind === 'invalid' ? 'an entry that cannot be used' : kindNamed(change.kind).describe(change);

export const headline = (change: Change): string => `${oneLine(change.target, 200) || '?'}: ${describeChange(change)}`;

/** All that executes, and exactly that: the command line, the diff or the text. */
export const executableOf = (change: Change): string =>
  change.kind === 'invalid' ? change.entry : kindNamed(change.kind).executable(change);

const essenceOf = (change: Change): string =>
  change.kind === 'invalid' ? change.entry : kindNamed(change.kind).essence(change);

/** Whether two proposals on one subject ask for the same thing. */
export const sameChange = (a: Change, b: Change): boolean => essenceOf(a) === essenceOf(b);
