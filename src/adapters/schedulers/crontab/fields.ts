// A schedule's fields as lists of numbers, and back.
import { fieldsOf } from '../../../base/schedule.ts';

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
