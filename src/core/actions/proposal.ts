// Turns the entries of the proposals file, which anybody may have written, into proposals.
import { iso } from '../../base/clock.ts';
import { didYouMean } from '../../base/suggest.ts';
import { isRecord, oneLine, scalarText, sha256 } from '../../base/text.ts';
import { declaredJob } from '../../config/workspace.ts';
import { type Block, findBlocks, proposalsFile, readProposalsFile } from './blocks.ts';
import { canonical, LONGEST_ENTRY, REMARKS, type Reading, shown } from './kinds/kind.ts';
import { type ActionStore, kindNames, kindOf } from './kinds/kinds.ts';
import type { Change, Proposal } from './ledger.ts';
import { actionById } from './queries.ts';
import { executableOf } from './wording.ts';

/** With a `flaw`, the proposal is of the kind `invalid` and is there only to be refused. */
export type Submission = { proposal: Proposal; flaw?: string };

/** What an entry with no `kind` is. */
const UNNAMED_KIND = 'cron_edit';

export const idOf = (block: Pick<Block, 'ts'>, entry: unknown): string =>
  sha256(`${block.ts ?? ''}\n${canonical(entry)}`).slice(0, 12);

export function readEntry(store: ActionStore, block: Pick<Block, 'ts' | 'at' | 'source'>, entry: unknown): Submission {
  const fields = isRecord(entry) ? entry : {};
  const line = (value: unknown, most: number): string =>
    typeof value === 'string' ? oneLine(store.redact(value.slice(0, 4 * most)), most) : '';
  const given = fields.kind ?? UNNAMED_KIND;
  const names = kindNames(store);
  const name = names.find((known) => known === given);
  const kind = name && store.kinds[name];
  const own = kind?.targetField && fields[kind.targetField];
  const named = scalarText(own ?? fields.cron ?? fields.target ?? fields.name ?? fields.title) ?? '';
  const target = declaredJob(store, named) ? named : line(named, 200);
  const whole = line(JSON.stringify(entry), LONGEST_ENTRY);

  function read(): Reading<Change> {
    if (!isRecord(entry)) return { problem: 'an entry must be a JSON object' };
    if (!kind) return { problem: `${shown(given)} is not a kind of action.${didYouMean(shown(given), names)}` };
    return kind.read(store, { fields, target, whole });
  }

  const { value: change, problem, holdsSecret } = read();
  const proposal: Proposal = {
    id: idOf(block, entry),
    ...(change ?? { kind: 'invalid', target, entry: holdsSecret ? '[redacted]' : oneLine(whole) }),
    reason: line(fields.reason, 500),
    ...Object.fromEntries(
      REMARKS.flatMap((key) => (typeof fields[key] === 'string' ? [[key, line(fields[key], 500)]] : [])),
    ),
    source: line(block.source, 80) || 'unknown',
    // A date in the future would outrank every honest proposal.
    proposedAt: iso(Math.min(block.at ?? Infinity, store.now())),
  };
  if (problem !== undefined) return { proposal, flaw: oneLine(store.redact(problem)) };

  // What we found ourselves comes first, so that the proposer's word cannot pass for it.
  const found = kind?.validate?.(store, change);
  const claim = proposal.validation ? ` The proposer adds: ${proposal.validation}` : '';
  return { proposal: found ? { ...proposal, validation: line(found, 500) + claim } : proposal };
}

const essenceOf = (store: ActionStore, change: Change): string =>
  kindOf(store, change)?.essence?.(change) ?? executableOf(store, change);

/** Whether two proposals on one subject ask for the same thing. */
export const sameChange = (store: ActionStore, a: Change, b: Change): boolean =>
  essenceOf(store, a) === essenceOf(store, b);

/** The proposals in the file that have not been decided, in its order, and `file:line: cause` for each broken block. */
export function readInbox(store: ActionStore): { undecided: Submission[]; problems: string[] } {
  const { blocks, broken } = findBlocks(readProposalsFile(store), store.config.timezone);
  const undecided = new Map<string, Submission>();
  for (const block of blocks) {
    for (const entry of block.applies) {
      const id = idOf(block, entry);
      if (!undecided.has(id) && !actionById(store, id)) undecided.set(id, readEntry(store, block, entry));
    }
  }
  const problems = broken.map(
    ({ line, cause }) => `${proposalsFile(store)}:${line}: ${store.redact(cause)}, so it is passed over.`,
  );
  return { undecided: [...undecided.values()], problems };
}
