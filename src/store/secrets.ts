import { parse } from 'dotenv';
import { usageError } from './errors.ts';
import { readText } from './files.ts';

export type Env = Readonly<Record<string, string | undefined>>;

/** The workspace's `.env` file. One of the `wanted` values that has two readings is an error, and not a wrong secret. */
export function readSecrets(file: string, wanted: readonly string[] = []): Env {
  const text = readText(file) ?? '';
  for (const [i, line] of text.split('\n').entries()) {
    const [, name = ''] = /^\s*(?:export\s+)?(\w+)\s*=\s*(?!['"`])[^\s#]+#/.exec(line) ?? [];
    if (wanted.includes(name))
      throw usageError(`${file}:${i + 1}: ${name} has a # in it, so put quotes around its value`);
  }
  return parse(text);
}
