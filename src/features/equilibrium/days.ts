// Spans of whole days in the workspace's calendar, so that a change of the clocks neither adds nor drops one.
import type { Span, Zone } from '../../base/clock.ts';
import { addDays, dateAt, startOfDate } from '../../base/dates.ts';

/** So many whole days, of which `first` is the first. */
export const daysFrom = (first: string, days: number, zone: Zone): Span => ({
  start: startOfDate(first, zone),
  end: startOfDate(addDays(first, days), zone),
});

/** So many whole days, of which the last holds `now`. */
export const daysUpTo = (now: number, days: number, zone: Zone): Span =>
  daysFrom(addDays(dateAt(now, zone), 1 - days), days, zone);
