import { parse } from 'dotenv';
import { usageError } from '../errors.ts';
import { MB, readText } from '../files.ts';
import { lineAt } from '../text.ts';

export const LARGEST_ENV = MB;

/** The time that dotenv takes grows with the square of such a gap, or worse. */
export const LONG_GAP = /\s{201,}/g;

export type Env = Readonly<Record<string, string | undefined>>;

/** A # that does start a comment though it touches other text: after a closing quote, or as in `NAME=# to do`. */
const COMMENT = /^[^=#\n]*=[ \t]*(?:"[^"\n]*"#|'[^'\n]*'#|`[^`\n]*`#|#(?=[ \t]+\S))/;

/** Any other that does is part of the value, as is the first character in `NAME = #abc`. */
const HASH = new RegExp(String.raw`(${COMMENT.source})|(?<=\S|^[ \t]*[\w.-]+[ \t]+=[ \t])#(?<!\s#(?=\s|$))`, 'gm');

/** No text file holds this, so it can stand in for a # while dotenv reads. */
const STAND_IN = '\0';

/** An env file's values. dotenv ends a bare value at any #; here, as in a shell, only one after a space does that. */
export function parseEnv(text: string): Record<string, string> {
  const values = parse(text.replace(HASH, (_hash, comment?: string) => comment ?? STAND_IN));
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, value.replaceAll(STAND_IN, '#')]));
}

/** The workspace's `.env` file. One of the `wanted` values that has two readings is an error, and not a wrong secret. */
export function readSecrets(file: string, wanted: readonly string[] = []): Env {
  const text = readText(file, LARGEST_ENV) ?? '';
  const gap = text.search(LONG_GAP);
  if (gap >= 0) {
    throw usageError(`${file}:${lineAt(text, gap)}: over 200 spaces or line ends follow each other here. Remove some.`);
  }
  for (const [i, line] of text.split('\n').entries()) {
    const [, name = ''] = /^\s*(?:export\s+)?(\w+)\s*=\s*(?!['"`])[^\s#]+#[ \t]+[^\s#]/.exec(line) ?? [];
    if (wanted.includes(name))
      throw usageError(`${file}:${i + 1}: ${name} has a # in it that may start a comment. Put quotes around its value`);
  }
  return parseEnv(text);
}
