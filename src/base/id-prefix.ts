import { usageError } from './errors.ts';
import { some } from './format.ts';
import { oneLine } from './text.ts';

/** `listedBy` is the command that shows them all. */
type Search<T> = { noun: string; listedBy: string; startingWith(prefix: string): T[] };

/** The one thing whose id starts with what was typed. Throws a usage error for none, or for several. */
export function findByPrefix<T extends { id: string }>(typed: string, { noun, listedBy, startingWith }: Search<T>): T {
  const prefix = typed.trim().toLowerCase();
  const matches = prefix === '' ? [] : startingWith(prefix);
  const [only, another] = matches;
  if (!only) throw usageError(`No ${noun} has the id "${oneLine(typed, 40)}". "${listedBy}" lists them.`);
  if (!another) return only;
  const ids = matches.map(({ id }) => id);
  throw usageError(`"${prefix}" starts several ids: ${some(ids, 5)}. Give more of it.`);
}
