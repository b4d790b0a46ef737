// Reading a `memory_merge` entry, which anybody may have written. It can name notes to remove, and add no text.
import * as z from 'zod/mini';
import type { MemoryMerge } from '../../store/ledgers/actions.ts';
import type { Workspace } from '../../store/workspace.ts';
import { isNoteFile, isShowable } from './notes.ts';

/** What a person will read through before approving. */
export const MOST_REMOVALS = 10;

const passage = { line: z.int().check(z.positive()), text: z.string() };

const merge = z.object({
  size: z.int().check(z.positive()),
  sha256: z.string().check(z.regex(/^[0-9a-f]{64}$/)),
  remove: z
    .array(z.object({ ...passage, keep: z.object({ file: z.string(), ...passage }) }))
    .check(z.minLength(1), z.maxLength(MOST_REMOVALS)),
});

/** The merge that an entry asks for, or what is wrong with it. */
export function mergeOf(workspace: Workspace, entry: unknown, target: string): MemoryMerge | string {
  const { data } = merge.safeParse(entry);
  if (!data)
    return `a merge needs "size", "sha256", and in "remove" 1 to ${MOST_REMOVALS} notes, each with "line", "text" and "keep"`;
  const remove = data.remove.toSorted((a, b) => a.line - b.line);
  const stranger = [target, ...remove.map(({ keep }) => keep.file)].find((name) => !isNoteFile(name));
  if (stranger !== undefined)
    return `${JSON.stringify(stranger.slice(0, 80))} is not a file of notes in the memory folder`;
  if (new Set(remove.map(({ line }) => line)).size < remove.length) return 'it removes one note twice';
  if (!remove.every(({ text, keep }) => isShowable(workspace, text) && isShowable(workspace, keep.text))) {
    return 'one of its notes is too long to show, or holds a secret or control characters';
  }
  return { kind: 'memory_merge', target, ...data, remove };
}
