// Telling an edit that was made on a stale copy.
import { refusal } from '../../base/errors.ts';
import { sha256 } from '../../base/text.ts';

export const versionOf = (content: string | undefined): string =>
  content === undefined ? 'none' : sha256(content).slice(0, 16);

export const stale = (what: string): Error =>
  refusal(`${what} has changed since you read it, so nothing was saved. Read it again, and make your change on that.`);

export function requireVersion(what: string, content: string | undefined, given: string | undefined): void {
  if (given !== undefined && given !== versionOf(content)) throw stale(what);
}
