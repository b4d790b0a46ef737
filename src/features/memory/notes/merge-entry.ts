// Reading a `memory_merge` entry, which anybody may have written. It can name notes to remove, and add no text.

import { isRecord } from '../../../base/text.ts';
import type { Workspace } from '../../../config/workspace.ts';
import type { MemoryMerge, Passage, Removal } from '../../../core/actions/ledger.ts';
import { isNoteFile, isShowable } from './notes.ts';

/** What a person will read through before approving. */
export const MOST_REMOVALS = 10;

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && Number(value) > 0;

function removalIn(value: unknown): Removal | undefined {
  const passageIn = (given: unknown): Passage | undefined =>
    isRecord(given) && isCount(given.line) && typeof given.text === 'string'
      ? { line: given.line, text: given.text }
      : undefined;
  const keep = isRecord(value) && isRecord(value.keep) ? value.keep : {};
  const [goes, stays] = [passageIn(value), passageIn(keep)];
  return goes && stays && typeof keep.file === 'string' ? { ...goes, keep: { file: keep.file, ...stays } } : undefined;
}

/** Read without a schema, since every watchdog tick loads the kinds of action, and none should have to load zod. */
function mergeIn(entry: unknown): Pick<MemoryMerge, 'size' | 'sha256' | 'remove'> | undefined {
  const { size, sha256, remove: given } = isRecord(entry) ? entry : ({} as Record<string, unknown>);
  const remove = Array.isArray(given) && given.length <= MOST_REMOVALS ? given.map(removalIn) : [];
  const isWhole = isCount(size) && typeof sha256 === 'string' && /^[0-9a-f]{64}$/.test(sha256) && remove.length > 0;
  return isWhole && remove.every((each) => each !== undefined) ? { size, sha256, remove } : undefined;
}

/** The merge that an entry asks for, or what is wrong with it. */
export function mergeOf(workspace: Workspace, entry: unknown, target: string): MemoryMerge | string {
  const data = mergeIn(entry);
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
