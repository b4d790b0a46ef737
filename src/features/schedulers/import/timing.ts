// Why a line's five fields would not fire at the same times as a job's schedule.

import { countsDaysItsOwnWay, type Dialect } from '../../../adapters/schedulers/crontab/dialect.ts';
import { MONTHS, readFields, WEEKDAYS } from '../../../adapters/schedulers/crontab/fields.ts';
import { fieldsOf } from '../../../base/schedule.ts';
import { readScalar } from '../../../config/read-value.ts';
import * as is from '../../../config/values.ts';

type Field = { name: string; least: number; most: number; names?: string[] };

const FIELDS: Field[] = [
  { name: 'minute', least: 0, most: 59 },
  { name: 'hour', least: 0, most: 23 },
  { name: 'day of the month', least: 1, most: 31 },
  { name: 'month', least: 1, most: 12, names: MONTHS },
  { name: 'weekday', least: 0, most: 7, names: WEEKDAYS },
];

function itemObjection(item: string, { name, least, most, names = [] }: Field): string | undefined {
  if (item.includes('~')) return `with "${item}" cron picks the ${name} at random, and a job has fixed times`;
  const [whole, first, last, step] = /^(?:\*|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(item) ?? [];
  const read = (word: string): number => (names.includes(word) ? names.indexOf(word) : Number(word));
  const [from, to] = first === undefined ? [least, most] : [read(first), read(last ?? first)];
  if (!whole || ![from, to].every((n) => n >= least && n <= most) || Number(step) === 0)
    return `"${item}" is not a ${name} that all crons take`;
  if (last === 'sun') return 'crons differ over a range of days that ends in sun. List the days instead';
  if (from > to) return `crons differ over a range that runs backwards, as "${item}" does. Write it as two`;
  if (step && first && !last) return `crons differ over "${item}". Write ${first}-${most}/${step}, or only ${first}`;
  if (Number(step) > most - least + 1)
    return `the step in "${item}" is longer than its field, so the ${name} is only ever ${from}. Write that`;
  return undefined;
}

/** For a schedule that is sound, on the two crons that count days in their own way. */
function dayObjection(schedule: string, dialect: Dialect): string | undefined {
  const { name } = dialect;
  const fields = readFields(schedule);
  if (!fields || !countsDaysItsOwnWay(dialect)) return undefined;
  const cron = name === 'busybox' ? 'BusyBox' : name;
  const [, , day = '', , weekday = ''] = fieldsOf(schedule) ?? [];
  const isAnyWeekday = fields.weekdays.length === 7;
  if (name === 'dcron' && schedule.startsWith('@'))
    return `to dcron ${schedule} is the time since the last run, and a job has fixed times`;
  if (/\*\/(?!0*1\b)/.test(day))
    return `${cron} counts the days of "${day}" from 0, and a job would count from 1. Write a range, such as 2-30/2`;
  if (name === 'busybox' && /(?<![/\d])0*7/.test(weekday) && !isAnyWeekday)
    return 'BusyBox takes weekday 7 for every day, and a job would take it for Sunday. Write 0, or *';
  if (day.split(',').includes('*') && !fields.eitherDay) return undefined;
  if (isAnyWeekday)
    return fields.eitherDay && fields.days.length < 31
      ? `${cron} takes "${weekday}" for *, and a job would run every day. Write *`
      : undefined;
  if (name === 'dcron')
    return 'to dcron a day with a weekday is the nth such weekday of the month, which no job can say';
  return fields.eitherDay && !day.split(',').includes('*')
    ? undefined
    : `BusyBox combines "${day}" and "${weekday}" in another way than a job would`;
}

export function timingObjection(schedule: string, dialect: Dialect): string | undefined {
  if (schedule.startsWith('-')) return "its leading - keeps it out of cron's log, and a job's line would be logged";
  const isSound = readScalar(is.schedule, schedule).value !== undefined;
  if (schedule.startsWith('@'))
    return isSound ? dayObjection(schedule, dialect) : `${schedule} belongs to some crons only, and no job can have it`;
  const fields = fieldsOf(schedule) ?? [];
  const objections = FIELDS.flatMap((field, i) => fields[i]?.split(',').map((item) => itemObjection(item, field)));
  const objection = objections.find(Boolean) ?? dayObjection(schedule, dialect);
  if (objection || isSound) return objection;
  const { days = [], months = [], eitherDay } = readFields(schedule) ?? {};
  const hasDate = months.some((month) =>
    days.some((day) => new Date(Date.UTC(2000, month - 1, day)).getUTCDate() === day),
  );
  return hasDate || eitherDay
    ? `a job cannot have the schedule "${schedule}"`
    : `"${schedule}" names no date that exists`;
}
