// Schedules between two zones: the workspace's, which they are written in, and the one that cron counts in.
import { DAY, MINUTE, offsetAt } from '../../../base/clock.ts';
import { fieldsOf, parseSchedule, slotsBetween } from '../../../base/schedule.ts';
import { fieldText, hoursOf, listText, minutesOf, modulo, range, readFields, sorted, timesOf } from './fields.ts';

/** How often a job with `catchUp` looks for a slot that it missed. */
export const CATCH_UP_MINUTES = 10;

/** Long enough to see each of a zone's yearly changes twice. */
const HORIZON_DAYS = 740;

const DAY_MINUTES = DAY / MINUTE;

/** The first instant of each new offset. */
function clockChanges(zone: string, now: number): number[] {
  const today = now - (now % DAY);
  return range(-1, HORIZON_DAYS).flatMap((day) => {
    let [before, after] = [today + day * DAY, today + (day + 1) * DAY];
    const old = offsetAt(before, zone);
    if (offsetAt(after, zone) === old) return [];
    while (after - before > MINUTE) {
      const middle = before + Math.floor((after - before) / 2 / MINUTE) * MINUTE;
      if (offsetAt(middle, zone) === old) before = middle;
      else after = middle;
    }
    return [after];
  });
}

export type Crossing = {
  from: string;
  to: string;
  /** Each number of minutes by which the clock of `to` is at some time ahead of that of `from`. */
  shifts: number[];
  changesOfFrom: number[];
  toIsSteady: boolean;
};

export function crossing(from: string, to: string, now: number): Crossing {
  const [changesOfFrom, changesOfTo] = [clockChanges(from, now), clockChanges(to, now)];
  const shifts = [now, ...changesOfFrom, ...changesOfTo].map((at) => (offsetAt(at, to) - offsetAt(at, from)) / MINUTE);
  return { from, to, shifts: sorted(shifts), changesOfFrom, toIsSteady: changesOfTo.length === 0 };
}

export const clocksAgree = ({ shifts }: Crossing): boolean => shifts.every((shift) => shift === 0);

/** Times of day in `to` of the slots that a change of clocks makes: at the end of a gap, and in a repeated hour. */
export function timesAtChanges(schedule: string, { from, to, changesOfFrom }: Crossing): number[] {
  const daily = parseSchedule(`${fieldsOf(schedule)?.slice(0, 2).join(' ')} * * *`, from);
  const slots = changesOfFrom.flatMap((at) => {
    const repeated = Math.max(1, offsetAt(at - 1, from) - offsetAt(at, from));
    return [...slotsBetween(daily, at - 1, at + repeated - 1)];
  });
  return sorted(slots.map((slot) => modulo((slot + offsetAt(slot, to)) / MINUTE, DAY_MINUTES)));
}

/** A schedule in `to` that fires at least at every slot of `schedule` in `from`. `--if-due` sorts out the rest. */
export function candidates(schedule: string, zones: Crossing, catchUp: boolean): string {
  const fields = readFields(schedule);
  if (!fields) return schedule;
  const shifted = zones.shifts.flatMap((shift) => timesOf(fields).map((time) => time + shift));
  const times = [...shifted, ...timesAtChanges(schedule, zones)];
  const minutes = [...minutesOf(times), ...(catchUp ? range(0, 59, CATCH_UP_MINUTES) : [])];
  // Cron fires a line with fixed hours only once in a repeated hour, and the slot may lie in the other half.
  return `${fieldText(minutes, 60)} ${catchUp || !zones.toIsSteady ? '*' : fieldText(hoursOf(times), 24)} * * *`;
}

function shiftedBy(schedule: string, shift: number): string | undefined {
  const fields = readFields(schedule);
  if (!fields) return schedule;
  const [, , day, month, weekday] = fieldsOf(schedule) ?? [];
  const times = timesOf(fields).map((time) => time + shift);
  const [minutes, hours] = [minutesOf(times), hoursOf(times)];
  if (minutes.length * hours.length !== times.length) return undefined;
  const clock = `${fieldText(minutes, 60)} ${fieldText(hours, 24)}`;
  const [carry = 0, ...others] = sorted(times.map((time) => Math.floor(time / DAY_MINUTES)));
  const anyDate = day === '*' && month === '*';
  if ((anyDate && weekday === '*') || (carry === 0 && others.length === 0))
    return `${clock} ${day} ${month} ${weekday}`;
  if (!anyDate || others.length > 0) return undefined;
  return `${clock} * * ${listText(fields.weekdays.map((n) => modulo(n + carry, 7)))}`;
}

/** The one schedule in `to` that fires at the same instants all year, if there is one. */
export function translate(schedule: string, { shifts }: Crossing): string | undefined {
  const [first, ...rest] = shifts.map((shift) => shiftedBy(schedule, shift));
  if (rest.some((other) => other !== first)) return undefined;
  return first === shiftedBy(schedule, 0) ? schedule : first;
}
