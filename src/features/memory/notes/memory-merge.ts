// `memory_merge`: takes notes out of one file, each in favour of a note that stays. One file means one rename, so a
// crash leaves it merged or not, and the ledger has every byte that went.
import path from 'node:path';
import { fault, type Result, refusal } from '../../../base/errors.ts';
import { count } from '../../../base/format.ts';
import { splitLines, swap } from '../../../base/shared-file.ts';
import { sha256 } from '../../../base/text.ts';
import { RULES } from '../../../config/keys/policy.ts';
import { section } from '../../../config/shape.ts';
import { folded } from '../../../core/actions/kinds/editable.ts';
import { canonical, type Handler, type Kind } from '../../../core/actions/kinds/kind.ts';
import type { Action, Proposal } from '../../../core/actions/ledger.ts';
import { actionsIn } from '../../../core/actions/queries.ts';
import type { Store } from '../../../core/workspace/store.ts';
import { type MemoryMerge, mergeOf, type Passage, type Removal } from './merge-entry.ts';
import { notesIn, readNoteFile } from './notes.ts';

/** Two notes, wherever they have moved to and whichever was to go. */
export const pairOf = (a: string, b: string): string => [a.trim(), b.trim()].sort().join('\0');

export const pairsIn = (action: Proposal): string[] =>
  action.kind === 'memory_merge' ? action.remove.map(({ text, keep }) => pairOf(text, keep.text)) : [];

/** The pairs of notes that the operator has chosen to keep apart, and the action that says so. */
export function keptApart(store: Store): Map<string, Action> {
  const turnedDown = actionsIn(store, 'denied', 'undone');
  return new Map(turnedDown.flatMap((action) => pairsIn(action).map((pair) => [pair, action] as const)));
}

/** Whether these bytes are the file as proposed, perhaps with more appended. */
const startsAsProposed = (bytes: Buffer, merge: MemoryMerge): boolean =>
  sha256(bytes.subarray(0, merge.size)) === merge.sha256;

function withNotesBack(bytes: Buffer, removals: readonly Removal[]): Buffer {
  return removals.reduce((rest, { line, text }) => {
    const at = splitLines(rest)[line - 1]?.start ?? rest.length;
    return Buffer.concat([rest.subarray(0, at), Buffer.from(text), rest.subarray(at)]);
  }, bytes);
}

type Rewrite = { before: Buffer; after: Buffer };

/** The file before and after the merge, or why it cannot be made now. */
function merged(store: Store, merge: MemoryMerge): Result<Rewrite> {
  const { target, remove, size } = merge;
  const before = readNoteFile(store, target)?.bytes;
  if (!before) return { problem: `${target} is gone, or is not a plain file of UTF-8 text` };
  if (before.length !== size || !startsAsProposed(before, merge))
    return { problem: `${target} has changed since this was proposed` };
  const notes = notesIn(before);
  const going = notes.filter((note) => remove.some(({ line, text }) => line === note.line && text === note.text));
  if (going.length < remove.length) return { problem: `what it would remove is not whole notes of ${target}` };

  for (const { keep } of remove) {
    const others = keep.file === target ? notes : notesIn(readNoteFile(store, keep.file)?.bytes ?? Buffer.alloc(0));
    const isAlias = keep.file !== target && folded(keep.file) === folded(target);
    const stays = others.some((note) => note.text.trim() === keep.text.trim() && !going.includes(note));
    if (!stays || isAlias) return { problem: `the note that was to stay in ${keep.file} has changed or gone` };
  }
  const after = going.reduceRight(
    (rest, { start, end }) => Buffer.concat([rest.subarray(0, start), rest.subarray(end)]),
    before,
  );
  return withNotesBack(after, remove).equals(before)
    ? { value: { before, after } }
    : { problem: 'it could not be undone byte for byte' };
}

function unmerged(store: Store, merge: MemoryMerge): Rewrite | undefined {
  const before = readNoteFile(store, merge.target)?.bytes;
  const after = before && withNotesBack(before, merge.remove);
  if (before && startsAsProposed(before, merge)) return { before, after: before };
  return before && after && startsAsProposed(after, merge) ? { before, after } : undefined;
}

/** Others write to memory without our locks, so a change made meanwhile stops this, and a late append is carried over. */
function rewrite(store: Store, { target }: MemoryMerge, plan: Rewrite | undefined): void {
  const file = path.join(store.memory, target);
  const changed = fault(`${file} changed at the last moment, so it was left as it is.`);
  if (!plan || !swap(file, plan.before, plan.after)) throw changed;
}

export const memoryMerge: Handler<MemoryMerge> = {
  check({ store }, merge) {
    const { problem } = merged(store, merge);
    if (problem) return { verdict: 'stale', why: problem };
    const apart = keptApart(store);
    const [no] = merge.remove.flatMap(({ text, keep }) => apart.get(pairOf(text, keep.text)) ?? []);
    return no ? { verdict: 'refuse', why: `merging the same notes was ${no.state} as ${no.id}` } : { verdict: 'sound' };
  },

  apply: ({ store }, merge) => ({
    outside: async () => store.transact(() => rewrite(store, merge, merged(store, merge).value)),
  }),

  undo({ store }, merge) {
    if (!unmerged(store, merge)) {
      throw refusal(
        `${merge.target} has been edited since the merge. Undo any later merge first, or put the notes back by hand: "loopkeeper why ${merge.id} --json" has their text.`,
      );
    }
    return { outside: async () => store.transact(() => rewrite(store, merge, unmerged(store, merge))) };
  },

  verify({ store }, merge) {
    const plan = unmerged(store, merge);
    return !plan ? 'altered' : plan.after === plan.before ? 'absent' : 'applied';
  },
};

/** Every line that goes is shown in full. `mergeOf` lets in none that a terminal would cut or hide. */
function executable({ target, remove }: MemoryMerge): string {
  const marked = (mark: string, { text }: Passage): string[] =>
    text
      .trim()
      .split(/\r\n?|\n/)
      .map((line) => `${mark} ${line}`);
  return remove
    .flatMap(({ keep, ...gone }) => [
      `${target}:${gone.line} goes, for ${keep.file}:${keep.line}`,
      ...marked('-', gone),
      ...marked('=', keep),
    ])
    .join('\n');
}

export const memoryMergeKind: Kind<MemoryMerge> = {
  read: (workspace, { fields, target }) => mergeOf(workspace, fields, target),
  describe: ({ remove }) => `merge: remove ${count(remove.length, 'note')}`,
  lead: ({ memory }, { target }) =>
    `Change: remove the lines marked - from ${path.join(memory, target)}; those marked = stay`,
  executable,
  layout: 'marked',
  essence: (merge) => canonical([merge.sha256, merge.remove]),
  policy: section('Merges of notes. They wait for you even under auto.', RULES),
  reserved: 'only you can approve removing notes',
  handler: memoryMerge,
};
