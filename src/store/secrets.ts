import { parse } from 'dotenv';
import { usageError } from './errors.ts';
import { MB, readText } from './files.ts';
import { lineAt } from './line-numbers.ts';

export const LARGEST_ENV = MB;

/** The time that dotenv takes grows with the square of such a gap, or worse. */
export const LONG_GAP = /\s{201,}/g;

export type Env = Readonly<Record<string, string | undefined>>;

/** The workspace's `.env` file. One of the `wanted` values that has two readings is an error, and not a wrong secret. */
export function readSecrets(file: string, wanted: readonly string[] = []): Env {
  const text = readText(file, LARGEST_ENV) ?? '';
  const gap = text.search(LONG_GAP);
  if (gap >= 0) {
    throw usageError(`${file}:${lineAt(text, gap)}: over 200 spaces or line ends follow each other here. Remove some.`);
  }
  for (const [i, line] of text.split('\n').entries()) {
    const [, name = ''] = /^\s*(?:export\s+)?(\w+)\s*=\s*(?!['"`])[^\s#]+#/.exec(line) ?? [];
    if (wanted.includes(name))
      throw usageError(`${file}:${i + 1}: ${name} has a # in it, so put quotes around its value`);
  }
  return parse(text);
}
