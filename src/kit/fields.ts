// The kinds of value that operations take. Each one's message completes "… must be".
import * as z from 'zod/mini';
import { oneLine, printable } from '../base/text.ts';

export function about<T extends z.ZodMiniType>(description: string, schema: T): T {
  z.globalRegistry.add(schema, { description });
  return schema;
}

export const maybe = <T extends z.ZodMiniType>(description: string, schema: T) =>
  about(description, z.optional(schema));

function cleaned(clean: (given: string) => string, least: 0 | 1, most: number) {
  const expected = `text of ${least === 0 ? 'up' : '1'} to ${most} characters`;
  return z.string(expected).check(z.overwrite(clean), z.minLength(least, expected), z.maxLength(most, expected));
}

export const text = (most: number, least: 0 | 1 = 1) => cleaned((given) => printable(given).trim(), least, most);

export const line = (most: number, least: 0 | 1 = 1) => cleaned((given) => oneLine(given, Infinity), least, most);

export const flag = () => z.boolean('true or false');

export function whole(least: number, most: number) {
  const expected = `a whole number from ${least} to ${most}`;
  return z.int(expected).check(z.gte(least, expected), z.lte(most, expected));
}

export const oneOf = <const T extends readonly string[]>(words: T) => z.enum(words, `one of ${words.join(', ')}`);

export function listOf<T extends z.ZodMiniType>(item: T, most: number) {
  const expected = `a list of 1 to ${most} items`;
  return z.array(item, expected).check(z.minLength(1, expected), z.maxLength(most, expected));
}

const matching = (pattern: RegExp, expected: string) => z.string(expected).check(z.regex(pattern, expected));

export const taskId = () =>
  matching(/^[A-Za-z0-9][\w.-]{0,79}$/, 'an id of up to 80 letters, digits, dots, dashes and underscores');

export function hash(least = 64) {
  const expected = `${least < 64 ? `${least} to ` : ''}64 hex digits`;
  const plain = z.overwrite<string>((given) => given.trim().toLowerCase().replace(/^0x/, ''));
  return z.string(expected).check(plain, z.regex(new RegExp(`^[0-9a-f]{${least},64}$`), expected));
}

export const number = () => z.number('a number');
