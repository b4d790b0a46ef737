// The kinds of value that settings take. Each reads the ways that people write it, and says what it expected.

import * as z from 'zod/mini';
import type { Hours } from '../base/clock.ts';
import { isJobName } from '../base/job-name.ts';
import { fieldsOf, parseSchedule } from '../base/schedule.ts';

type Bounds = { minimum?: number; maximum?: number; exclusiveMinimum?: number };

/** What an editor can check of a value, in JSON Schema's words where it has them. */
export type Form =
  | ({ type: 'number' | 'integer' } & Bounds)
  | { type: 'word'; words: readonly string[] }
  /** `free` text may hold any words, so nothing in it shows that some were lost. */
  | { type: 'text'; free?: boolean }
  | { type: 'boolean' | 'dollars' | 'command' };

const FREE_TEXT: Form = { type: 'text', free: true };

/** zod cannot see into a function that reads a value, so each one's form is noted here. */
export const FORMS = new WeakMap<z.ZodMiniType, Form>();

/** A setting that `read` understands; it returns undefined for anything else. */
function value<T>(expected: string, read: (input: unknown) => T | undefined, form: Form = { type: 'text' }) {
  const schema = z.pipe(
    z.unknown(),
    z.transform((input, context): T => {
      const result = read(input);
      if (result === undefined) context.issues.push({ code: 'custom', message: expected, input });
      return result as T;
    }),
  );
  FORMS.set(schema, form);
  return schema;
}

/** "1.000" and "1,000" each have two readings, so only digits with a decimal point are taken. */
function toNumber(input: unknown): number {
  if (typeof input === 'number') return input;
  return typeof input === 'string' && /^\s*(\d+\.?\d*|\.\d+)\s*$/.test(input) ? Number(input) : Number.NaN;
}

function numberWhere(expected: string, type: 'number' | 'integer', bounds: Bounds) {
  const { minimum = -Infinity, maximum = Infinity, exclusiveMinimum = -Infinity } = bounds;
  const isOfType = type === 'integer' ? Number.isSafeInteger : Number.isFinite;
  return value(
    expected,
    (input) => {
      const n = toNumber(input);
      return isOfType(n) && n >= minimum && n <= maximum && n > exclusiveMinimum ? n : undefined;
    },
    { type, ...bounds },
  );
}

export const whole = (least: number, most?: number) =>
  numberWhere(
    most === undefined ? `a whole number, ${least} or more` : `a whole number from ${least} to ${most}`,
    'integer',
    { minimum: least, maximum: most },
  );

export const positive = numberWhere('a number above 0', 'number', { exclusiveMinimum: 0 });
export const nonNegative = numberWhere('a number, 0 or more', 'number', { minimum: 0 });

export const dollars = value(
  'an amount in dollars, such as 0.50',
  (input) => {
    const n = toNumber(typeof input === 'string' ? input.replace(/^\s*\$/, '') : input);
    return Number.isFinite(n) && n >= 0 ? n : undefined;
  },
  { type: 'dollars' },
);

export const flag = value(
  'true or false',
  (input) => {
    const word = String(input).trim().toLowerCase();
    if (['true', 'yes', 'on'].includes(word)) return true;
    return ['false', 'no', 'off'].includes(word) ? false : undefined;
  },
  { type: 'boolean' },
);

const toText = (input: unknown): string | undefined =>
  ['string', 'number', 'boolean'].includes(typeof input) ? String(input) : undefined;

export const anyText = value('text', toText, FREE_TEXT);
export const text = value('some text', (input) => toText(input)?.trim() || undefined, FREE_TEXT);

export const oneOf = <const T extends string>(...words: T[]) =>
  value(
    `${words.slice(0, -1).join(', ')} or ${words.at(-1)}`,
    (input) => words.find((word) => word === toText(input)?.trim().toLowerCase()),
    { type: 'word', words },
  );

/** A list, where one item may stand for a list of one. */
export const listOf = <T extends z.ZodMiniType>(item: T) =>
  z.pipe(
    z.transform((input: unknown): unknown => (Array.isArray(input) ? input : [input])),
    z.array(item),
  );

export const command = value<string | string[]>(
  'a shell command, or a list of a program and its arguments',
  (input) => {
    if (!Array.isArray(input)) return toText(input)?.trim() ? toText(input) : undefined;
    const words = input.map(toText);
    return words[0] && words.every((word) => word !== undefined) ? words : undefined;
  },
  { type: 'command' },
);

/** Never a string, which only a shell could split. */
export const argumentList = value<[string, ...string[]]>(
  'a list of a program and its arguments, such as [git, status]',
  (input) => {
    const [program, ...rest] = Array.isArray(input) ? input.map(toText) : [];
    return program && rest.every((word) => word !== undefined) ? [program, ...rest] : undefined;
  },
  { type: 'command' },
);

export const issue = value('a GitHub issue, as owner/repo#12 or its URL', (input) => {
  const [, repo, number] = /([\w.-]+\/[\w.-]+)(?:#|\/issues\/)(\d+)\/?$/.exec(toText(input)?.trim() ?? '') ?? [];
  return repo && `${repo}#${number}`;
});

export const variableName = value('the name of an environment variable', (input) =>
  typeof input === 'string' && /^[a-z_]\w*$/i.test(input) ? input : undefined,
);

/** Text that `check` takes without throwing. */
function checkedText(expected: string, check: (given: string) => string, form?: Form) {
  const read = (input: unknown): string | undefined => {
    try {
      const given = toText(input);
      return given ? check(given) : undefined;
    } catch {
      return undefined;
    }
  };
  return value(expected, read, form);
}

export const pattern = checkedText('a regular expression', (given) => new RegExp(given, 'm') && given, FREE_TEXT);

export const name = checkedText('a name of letters, digits, dots and dashes', (given) => {
  if (!isJobName(given)) throw new Error('not a name');
  return given;
});

/** A URL that is itself a secret is written as $NAME, or has ${NAME} in it, and comes from the env file. */
export const url = checkedText('an http or https URL, or $NAME for one in .env', (given) => {
  if (/^\$\{?\w+/.test(given)) return given.trim();
  if (!/^https?:$/.test(new URL(given).protocol)) throw new Error('not http');
  return given.trim();
});

export const timezone = checkedText('a time zone such as Europe/London', (given) => {
  const { timeZone } = new Intl.DateTimeFormat('en', { timeZone: given.trim() }).resolvedOptions();
  // Newer versions of Intl take a bare offset, which TZ would silently read as UTC.
  if (/^[+-]/.test(timeZone)) throw new Error('not a name');
  return timeZone;
});

export const schedule = checkedText('a cron schedule of five fields such as "0 7 * * *", or @daily', (given) => {
  const expression = given.trim().replace(/\s+/g, ' ');
  const fields = fieldsOf(expression);
  // The library knows more than cron does (L, W, #, seconds), and cron has to be able to run this.
  const plain = fields?.length === 5 && fields.every((field) => /^([\d*,/-]|[a-z]{3})+$/.test(field));
  if (fields && (!plain || parseSchedule(expression, 'UTC').next(0) === undefined)) throw new Error('it never fires');
  return expression;
});

/** Minutes since midnight, for `17`, `17:30` or `5:30pm`. */
function timeOfDay(text: string): number {
  const [, hour, minute = 0, half] = /^\s*(\d\d?)(?::([0-5]\d))?\s*(?:([ap])m\s*)?$/.exec(text.toLowerCase()) ?? [];
  if (half && Number(hour) > 12) return Number.NaN;
  return (half ? (Number(hour) % 12) + (half === 'p' ? 12 : 0) : Number(hour)) * 60 + Number(minute);
}

export const hours = value<Hours>('a range of hours such as "05:00-22:00" or 9am-5pm', (input) => {
  const ends = (toText(input) ?? '').split(/[-–]/);
  // With am or pm at one end only, as in `1-5pm`, the other end has two readings.
  if (ends.length !== 2 || ends.filter((end) => /m/i.test(end)).length === 1) return undefined;
  const [from, to] = ends.map(timeOfDay) as [number, number];
  return from < 1440 && to <= 1440 && from !== to ? { from, to } : undefined;
});

/** A mapping whose keys are all optional, and which takes no others. */
export const settings = <T extends z.core.$ZodShape>(shape: T) => z.partial(z.strictObject(shape));
export const named = <T extends z.ZodMiniType>(item: T) => z.record(z.string(), item);
