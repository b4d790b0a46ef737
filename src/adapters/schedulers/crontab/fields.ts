// A schedule's fields as lists of numbers, and back.
import { fieldsOf } from '../../../base/schedule.ts';
import type { Dialect } from './dialect.ts';

type Fields = {
  minutes: number[];
  hours: number[];
  days: number[];
  months: number[];
  /** Sunday is 0. */
  weekdays: number[];
  /** With both restricted, cron fires on a matching day of the month or of the week. */
  eitherDay: boolean;
};

export const WEEKDAYS = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'];
export const MONTHS = ['', 'jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];

export const sorted = (numbers: readonly number[]): number[] => [...new Set(numbers)].sort((a, b) => a - b);

export const modulo = (n: number, size: number): number => ((n % size) + size) % size;

export const range = (from: number, to: number, step = 1): number[] =>
  Array.from({ length: Math.floor((to - from) / step) + 1 }, (_, i) => from + i * step);

function expand(field: string, least: number, most: number, names: string[] = []): number[] {
  const read = (word: string): number => (names.includes(word) ? names.indexOf(word) : Number(word));
  return sorted(
    field.split(',').flatMap((item) => {
      const [span = '', step] = item.split('/');
      const [from = least, to = step ? most : from] = span === '*' ? [least, most] : span.split('-').map(read);
      return range(from, to, Number(step ?? 1));
    }),
  );
}

/** For a schedule that the config accepts. `@reboot` has no fields. */
export function readFields(schedule: string): Fields | undefined {
  const [minute, hour = '', day = '', month = '', weekday = ''] = fieldsOf(schedule) ?? [];
  if (minute === undefined) return undefined;
  return {
    minutes: expand(minute, 0, 59),
    hours: expand(hour, 0, 23),
    days: expand(day, 1, 31),
    months: expand(month, 1, 12, MONTHS),
    weekdays: sorted(expand(weekday.replaceAll('-sun', '-7'), 0, 7, WEEKDAYS).map((n) => n % 7)),
    eitherDay: !day.startsWith('*') && !weekday.startsWith('*'),
  };
}

/** `1-3,7`: runs of three or more are joined. */
export function listText(numbers: readonly number[], dash = '-', show: (n: number) => string = String): string {
  const runs: number[][] = [];
  for (const n of sorted(numbers)) {
    if (runs.at(-1)?.at(-1) === n - 1) runs.at(-1)?.push(n);
    else runs.push([n]);
  }
  return runs
    .map((run) => run.map(show))
    .map((run) => (run.length > 2 ? `${run[0]}${dash}${run.at(-1)}` : run.join(',')))
    .join(',');
}

/** A field that counts from 0 and has `size` values. */
export function fieldText(numbers: readonly number[], size: number): string {
  const all = sorted(numbers);
  const step = size / all.length;
  if (step === 1) return '*';
  return all.length > 2 && all.every((n, i) => n === i * step) ? `*/${step}` : listText(all);
}

/** Minutes after midnight. */
export const timesOf = ({ hours, minutes }: Fields): number[] =>
  hours.flatMap((hour) => minutes.map((minute) => hour * 60 + minute));

export const minutesOf = (times: readonly number[]): number[] => sorted(times.map((time) => modulo(time, 60)));
export const hoursOf = (times: readonly number[]): number[] =>
  sorted(times.map((time) => modulo(Math.floor(time / 60), 24)));

// A schedule spelt so that every cron fires it on the same days. Ours count as Debian's does; BusyBox and dcron do not.

/** With `isWider`, no spelling says it, and `text` fires on more days than the schedule. */
type Spelling = { text: string; isWider: boolean };

/** `5/10` is an error to Debian's cron, and only 5 to BusyBox. */
const withEnds = (field: string, last: number): string => field.replace(/(?<=^|,)(\w+)\//g, `$1-${last}/`);

/** What all crons read alike is left as it was written. */
export function portable(schedule: string, { name }: Dialect): Spelling {
  const fields = readFields(schedule);
  // To dcron, @daily is an interval, and needs a name for the line.
  if (!fields || (schedule.startsWith('@') && name !== 'dcron'))
    return { text: schedule.toLowerCase(), isWider: false };
  const [minute = '', hour = '', day = '', month = '', weekday = ''] = fieldsOf(schedule) ?? [];
  const spell = (days: string, weekdays: string, isWider = false): Spelling => ({
    text: [withEnds(minute, 59), withEnds(hour, 23), days, withEnds(month, 12), weekdays].join(' '),
    isWider,
  });
  // BusyBox and dcron count the days of a * from 0.
  const days = withEnds(day, 31).replaceAll('*', '1-31');
  // To BusyBox a 7 is every day, and to Debian's cron a range that ends in sun is none.
  const weekdays = /7|-sun|\//.test(weekday) ? listText(fields.weekdays) : weekday;

  const [isAnyDay, isAnyWeekday] = [fields.days.length === 31, fields.weekdays.length === 7];
  if (fields.eitherDay ? isAnyDay || isAnyWeekday : isAnyDay && isAnyWeekday) return spell('*', '*');
  if (isAnyDay) return spell('*', weekdays);
  if (isAnyWeekday) return spell(days, '*');
  // With both restricted, BusyBox always takes either, and dcron takes "the nth such weekday".
  if (!fields.eitherDay) return spell('*', weekdays, true);
  return name === 'dcron' ? spell('*', '*', true) : spell(days, weekdays);
}
