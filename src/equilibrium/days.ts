// Days as the workspace's calendar names them, so that a change of the clocks neither adds nor drops one.
import { DAY, iso, readTime, type Span, wallMinute, type Zone } from '../store/clock.ts';

export const dateOf = (at: number, zone: Zone): string => wallMinute(at, zone).slice(0, 10);

export const addDays = (date: string, days: number): string => iso(Date.parse(date) + days * DAY).slice(0, 10);

export const startOfDate = (date: string, zone: Zone): number => readTime(date, zone) ?? Number.NaN;

/** So many whole days, of which `first` is the first. */
export const daysFrom = (first: string, days: number, zone: Zone): Span => ({
  start: startOfDate(first, zone),
  end: startOfDate(addDays(first, days), zone),
});

/** So many whole days, of which the last holds `now`. */
export const daysUpTo = (now: number, days: number, zone: Zone): Span =>
  daysFrom(addDays(dateOf(now, zone), 1 - days), days, zone);
