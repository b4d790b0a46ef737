// A crontab's secrets, and their way into the workspace's `.env`.

import fs from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { readText, replaceFile } from '../../../base/files.ts';
import { maskCredentials } from '../../../base/secrets/credentials.ts';
import { LARGEST_ENV, parseEnv } from '../../../base/secrets/env-file.ts';
import { SECRET_NAME } from '../../../base/secrets/redact.ts';
import type { Variables } from './syntax.ts';

/** Whether text holds something shaped like a credential. */
export const holdsSecret = (text: string): boolean => maskCredentials(text) !== text;

/** A harmless value loses nothing by being kept in `.env`. */
export const looksSecret = (name: string, value: string): boolean =>
  value !== '' && (SECRET_NAME.test(name) || holdsSecret(`${name}=${value}`));

/** Cron sets LOGNAME itself, whatever the crontab says. */
export function sortVariables(variables: Variables): { plain: Variables; secret: Variables } {
  const entries = Object.entries(variables).filter(([name]) => name !== 'LOGNAME');
  const those = (secret: boolean): Variables =>
    Object.fromEntries(entries.filter(([name, value]) => looksSecret(name, value) === secret));
  return { plain: those(false), secret: those(true) };
}

/** An env file with one more value. The format has no escapes, so each kind of quote is tried and read back. */
export function withSecret(text: string, name: string, value: string): string | undefined {
  const wanted = { ...parseEnv(text), [name]: value };
  const start = text === '' || text.endsWith('\n') ? text : `${text}\n`;
  return ["'", '"', '`', '']
    .filter((quote) => (quote === '' ? !/^['"`]|#/.test(value) : !value.includes(quote)))
    .map((quote) => `${start}${name}=${quote}${value}${quote}\n`)
    .find((result) => isDeepStrictEqual(parseEnv(result), wanted));
}

export const readEnvFile = (file: string): string => readText(file, LARGEST_ENV) ?? '';

export function writeEnvFile(file: string, text: string): void {
  if (fs.existsSync(file)) fs.chmodSync(file, 0o600);
  replaceFile(file, text, { mode: 0o600 });
}
