import { usageError } from '../../../base/errors.ts';
import { oneLine } from '../../../base/text.ts';
import type { Workspace } from '../../../config/workspace.ts';
import { EXCERPT_LENGTH, type Hit } from './brain.ts';
import { withBrain } from './open.ts';

/** `filled` is false until a digest has run. The hits are best first, and safe to print or to put in a prompt. */
export function recall(workspace: Workspace, query: string, most: number): Promise<{ hits: Hit[]; filled: boolean }> {
  if (!/[\p{L}\p{N}]/u.test(query)) throw usageError(`A query needs a word or a number, and "${query}" has none.`);
  const safe = (text: string): string => oneLine(workspace.redact(text), 2 * EXCERPT_LENGTH);
  return withBrain(workspace, {}, async (brain, catalog) => ({
    hits: (await brain.search(query, most)).map(({ page, excerpt }) => ({ page: safe(page), excerpt: safe(excerpt) })),
    filled: catalog.checkpoint() !== undefined,
  }));
}
