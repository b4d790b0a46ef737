// A schedule spelt so that every cron fires it on the same days. Ours count as Debian's does; BusyBox and dcron do not.
import { fieldsOf } from '../../../base/schedule.ts';
import type { Dialect } from './dialect.ts';
import { listText, readFields } from './fields.ts';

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
