// A cron schedule as systemd's OnCalendar expressions.
import { hoursOf, listText, minutesOf, readFields, WEEKDAYS } from '../crontab/fields.ts';
import { CATCH_UP_MINUTES, type Crossing, timesAtChanges } from '../crontab/zones.ts';

const twoDigits = (n: number): string => String(n).padStart(2, '0');

const part = (numbers: number[], size: number): string =>
  numbers.length === size ? '*' : listText(numbers, '..', twoDigits);

/** systemd's week starts on Monday, and a range may not wrap. */
function weekdaysText(weekdays: number[]): string {
  const name = (n: number): string => (WEEKDAYS[n % 7] ?? '').replace(/^./, (first) => first.toUpperCase());
  const sundayLast = weekdays.map((n) => n || 7);
  return weekdays.length === 7 ? '' : listText(sundayLast, '..', name);
}

/** None for `@reboot`. systemd wants both kinds of day to match where cron wants either, and that takes two. */
export function calendarsOf(schedule: string, zone: string | undefined): string[] {
  const fields = readFields(schedule);
  if (!fields) return [];
  const { minutes, hours, days, months, weekdays, eitherDay } = fields;
  const on = (weekday: string, day: string): string =>
    [weekday, `*-${part(months, 12)}-${day}`, `${part(hours, 24)}:${part(minutes, 60)}:00`, zone]
      .filter(Boolean)
      .join(' ');
  const [weekday, day] = [weekdaysText(weekdays), part(days, 31)];
  return eitherDay ? [on('', day), on(weekday, '*')] : [on(weekday, day)];
}

/** More ticks for `--if-due`: systemd passes over a time that a change of clocks skips or repeats, and cron does not. */
export function extraTicks(schedule: string, toUtc: Crossing, catchUp: boolean): string[] {
  const times = timesAtChanges(schedule, toUtc);
  return [
    ...(times.length > 0 ? [`*-*-* ${part(hoursOf(times), 24)}:${part(minutesOf(times), 60)}:00 UTC`] : []),
    ...(catchUp ? [`*-*-* *:00/${CATCH_UP_MINUTES}:00`] : []),
  ];
}
