// Reading a `memory_merge` entry, which anybody may have written. It can name notes to remove, and add no text.

import type { Result } from '../../../base/errors.ts';
import { fields } from '../../../base/text.ts';
import type { Workspace } from '../../../config/workspace.ts';
import { isNoteFile, isShowable } from './notes.ts';

/** A note's whole lines as they stand in a file, line ends included, and the number of the first. */
export type Passage = { line: number; text: string };

/** A note that goes, and the one that stays in its stead. */
export type Removal = Passage & { keep: Passage & { file: string } };

/** `target` is a file in the memory folder; `size` and `sha256` are of that file before the merge. */
export type MemoryMerge = { kind: 'memory_merge'; target: string; size: number; sha256: string; remove: Removal[] };

declare module '../../../core/actions/ledger.ts' {
  interface Changes {
    memory_merge: MemoryMerge;
  }
}

/** What a person will read through before approving. */
export const MOST_REMOVALS = 10;

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && Number(value) > 0;

function passageIn(value: unknown): Passage | undefined {
  const { line, text } = fields(value);
  return isCount(line) && typeof text === 'string' ? { line, text } : undefined;
}

function removalIn(value: unknown): Removal | undefined {
  const keep = fields(fields(value).keep);
  const [goes, stays] = [passageIn(value), passageIn(keep)];
  return goes && stays && typeof keep.file === 'string' ? { ...goes, keep: { file: keep.file, ...stays } } : undefined;
}

/** Read without a schema, since the watchdog loads the kinds while an action waits, and should not have to load zod. */
function mergeIn(entry: unknown): Pick<MemoryMerge, 'size' | 'sha256' | 'remove'> | undefined {
  const { size, sha256, remove: given } = fields(entry);
  const remove = Array.isArray(given) && given.length <= MOST_REMOVALS ? given.map(removalIn) : [];
  const isWhole = isCount(size) && typeof sha256 === 'string' && /^[0-9a-f]{64}$/.test(sha256) && remove.length > 0;
  return isWhole && remove.every((each) => each !== undefined) ? { size, sha256, remove } : undefined;
}

/** The merge that an entry asks for. */
export function mergeOf(workspace: Workspace, entry: unknown, target: string): Result<MemoryMerge> {
  const data = mergeIn(entry);
  if (!data)
    return {
      problem: `a merge needs "size", "sha256", and in "remove" 1 to ${MOST_REMOVALS} notes, each with "line", "text" and "keep"`,
    };
  const remove = data.remove.toSorted((a, b) => a.line - b.line);
  const stranger = [target, ...remove.map(({ keep }) => keep.file)].find((name) => !isNoteFile(name));
  if (stranger !== undefined)
    return { problem: `${JSON.stringify(stranger.slice(0, 80))} is not a file of notes in the memory folder` };
  if (new Set(remove.map(({ line }) => line)).size < remove.length) return { problem: 'it removes one note twice' };
  if (!remove.every(({ text, keep }) => isShowable(workspace, text) && isShowable(workspace, keep.text))) {
    return { problem: 'one of its notes is too long to show, or holds a secret or control characters' };
  }
  return { value: { kind: 'memory_merge', target, ...data, remove } };
}
