// What the kinds share in reading an entry, which anybody may have written.

import type { Result } from '../../../base/errors.ts';
import { isRecord, oneLine } from '../../../base/text.ts';
import type { Workspace } from '../../../config/workspace.ts';

export const LONGEST_ENTRY = 4000;

/** What a proposer may say in support, besides the reason. */
export const REMARKS = ['evidence', 'effect', 'validation'] as const;

/** An entry's `fields` are as they came. Its `target` and its `whole` JSON have been redacted and cut to one line. */
export type ProposalEntry = { fields: Record<string, unknown>; target: string; whole: string };

/** A value as a complaint about it shows it. */
export const shown = (value: unknown): string => oneLine(JSON.stringify(value) ?? 'missing', 60);

/** JSON that does not depend on the order of keys or on layout, so that a formatter cannot change an id. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_key, inner) =>
    isRecord(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );
}

/** With `holdsSecret`, nothing of the entry is kept: the secret may not be recognised in the JSON that asked for it. */
export type Flaw = { problem: string; holdsSecret?: true };

export type Reading<T> = Result<T> & Pick<Flaw, 'holdsSecret'>;

/** What a terminal acts on or does not draw. The marks that emoji and some scripts need pass singly, where they belong. */
const HIDDEN =
  /(?![\n\t]|\r\n|(?<=[^\0-\x7f\p{Cf}])[\u200c\u200d]|(?<=\p{Emoji})[\ufe0e\ufe0f])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{DI}]/u;

/**
 * Why `text` cannot be kept and shown exactly as it is, if it cannot. `what` names it. What executes is what was
 * approved, byte for byte, so text that would have to be masked or cleaned is turned away, never altered.
 */
export function inexact({ redact }: Workspace, what: string, text: string, most: number): Flaw | undefined {
  if (text.length > most) return { problem: `${what} has ${text.length} characters, and the most is ${most}` };
  const hidden = HIDDEN.exec(text)?.[0].codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0');
  if (hidden) return { problem: `${what} holds the character U+${hidden}, which would not show when it is reviewed` };
  return redact(text) === text
    ? undefined
    : { problem: `${what} holds a secret, or something shaped like one`, holdsSecret: true };
}

/** An entry's `content` for a kind that passes it on. */
export function exactContent(
  workspace: Workspace,
  fields: Record<string, unknown>,
  what: string,
  most: number,
): Reading<string> {
  const content = fields.content ?? fields.value;
  if (typeof content !== 'string' || content.trim() === '') return { problem: `it needs ${what} as its "content"` };
  return inexact(workspace, what, content, most) ?? { value: content };
}
