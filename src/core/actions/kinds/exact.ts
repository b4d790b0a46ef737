// What executes is what was approved, byte for byte. So text that would have to be masked or cleaned before it could
// be recorded and shown is turned away, never altered.
import type { Workspace } from '../../../config/workspace.ts';

/** What a terminal acts on or does not draw. The marks that emoji and some scripts need pass singly, where they belong. */
const HIDDEN =
  /(?![\n\t]|\r\n|(?<=[^\0-\x7f\p{Cf}])[\u200c\u200d]|(?<=\p{Emoji})[\ufe0e\ufe0f])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{DI}]/u;

export const HOLDS_SECRET = 'holds a secret, or something shaped like one';

/** Why `text` cannot be kept and shown exactly as it is, if it cannot. `what` names it. */
export function inexact({ redact }: Workspace, what: string, text: string, most: number): string | undefined {
  if (text.length > most) return `${what} has ${text.length} characters, and the most is ${most}`;
  const hidden = HIDDEN.exec(text)?.[0].codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0');
  if (hidden) return `${what} holds the character U+${hidden}, which would not show when it is reviewed`;
  return redact(text) === text ? undefined : `${what} ${HOLDS_SECRET}`;
}

/** An entry's `content` for a kind that passes it on, or what is wrong with it. */
export function exactContent(
  workspace: Workspace,
  fields: Record<string, unknown>,
  what: string,
  most: number,
): { content: string } | string {
  const content = fields.content ?? fields.value;
  if (typeof content !== 'string' || content.trim() === '') return `it needs ${what} as its "content"`;
  return inexact(workspace, what, content, most) ?? { content };
}
