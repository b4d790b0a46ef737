// A crontab's lines as cron reads them, and our words written so that cron reads them back.
import { usageError } from '../../../base/errors.ts';
import { oneLine, shellWord } from '../../../base/text.ts';

export type Variables = Readonly<Record<string, string>>;

type Meaning =
  | { kind: 'comment' | 'unknown' }
  | { kind: 'variable'; name: string; value: string }
  | { kind: 'job'; schedule: string; command: string };

/**
 * `raw` is the line as it stands, without its newline. `above` holds what the lines before it have set. `isContinued`
 * says that the one before ends in a backslash.
 */
export type CrontabLine = Meaning & { number: number; raw: string; above: Variables; isContinued: boolean };

export type JobLine = Extract<CrontabLine, { kind: 'job' }>;

export const CRON_PATH = '/usr/bin:/bin';
export const CRON_SHELL = '/bin/sh';

/** Debian's crontab refuses a longer command, in bytes. */
const LONGEST_COMMAND = 998;

export const rowsOf = (text: string): string[] => (text === '' ? [] : text.replace(/\n$/, '').split('\n'));

/** Cron refuses a last line that has no newline. */
export const crontabText = (rows: readonly string[]): string => rows.map((row) => `${row}\n`).join('');

function meaningOf(raw: string): Meaning {
  const text = raw.trimStart().replace(/\r$/, '');
  if (text === '' || text.startsWith('#')) return { kind: 'comment' };
  const [, , name, value = ''] = /^(["']?)([a-z_][^\s=]*?)\1[ \t]*=(.*)$/is.exec(text) ?? [];
  if (name) return { kind: 'variable', name, value: value.trim().replace(/^(["'])(.*)\1$/s, '$2') };
  const [, schedule, command] = /^(-?(?:@[\w-]+|[\d*~?]\S*(?:[ \t]+\S+){4}))[ \t]+(\S.*)$/s.exec(text) ?? [];
  return schedule && command ? { kind: 'job', schedule: schedule.replace(/\s+/g, ' '), command } : { kind: 'unknown' };
}

export function parseCrontab(text: string): CrontabLine[] {
  let variables: Variables = {};
  return rowsOf(text).map((raw, i, rows) => {
    const isContinued = rows[i - 1]?.endsWith('\\') ?? false;
    const line = { ...meaningOf(raw), number: i + 1, raw, above: variables, isContinued };
    if (line.kind === 'variable') variables = { ...variables, [line.name]: line.value };
    return line;
  });
}

/** What a line put after `rows` would be given. */
export const variablesAfter = (rows: readonly string[]): Variables =>
  parseCrontab(crontabText([...rows, '#'])).at(-1)?.above ?? {};

/** Whether a cron gives % a meaning, and if so what it makes of two backslashes. */
export type Percent = 'plain' | 'keeps-backslashes' | 'halves-backslashes';

/** The first bare % ends the command, and the rest is its input, in which each further % is a newline. */
export function splitInput(field: string, percent: Percent): { command: string; input: string } {
  if (percent === 'plain') return { command: field, input: '' };
  const [, command = '', rest = ''] = /^((?:\\.?|[^\\%])*)%?(.*)$/s.exec(field) ?? [];
  const input = rest.replace(/\\?%/g, (sign) => (sign === '%' ? '\n' : '%'));
  return {
    command: command.replace(/\\(.)/gs, (pair, next) =>
      next === '%' || (next === '\\' && percent === 'halves-backslashes') ? next : pair,
    ),
    input: input === '' || input.endsWith('\n') ? input : `${input}\n`,
  };
}

/**
 * Text as one word of a crontab's command. Crons differ over \\, so an empty string keeps those apart. A \% stands
 * outside the quotes, where the shell drops the backslash if cron has not.
 */
export function cronWord(text: string): string {
  if (/[\n\r]/.test(text)) throw usageError(`A crontab cannot hold the line break in "${oneLine(text)}". Rename it.`);
  const quoted = (part: string): string => shellWord(part).replace(/\\(?=\\)/g, "\\''");
  return text === ''
    ? "''"
    : text
        .split('%')
        .map((part) => part && quoted(part))
        .join('\\%');
}

export const fitsCron = (command: string): boolean => Buffer.byteLength(command) <= LONGEST_COMMAND;

export const assignment = (name: string, value: string): string =>
  `${name}=${/^[^\s"']+$/.test(value) ? value : `"${oneLine(value)}"`}`;
