// Calendar dates, written `2026-03-02`. Counting them needs no time zone, so a change of the clocks cannot skew it.

import { DAY, iso, readTime, type Span, wallMinute, type Zone } from './clock.ts';

export const dateAt = (at: number, zone: Zone): string => wallMinute(at, zone).slice(0, 10);

/** Days since 1970-01-01. */
export const dayNumber = (date: string): number => Date.parse(date) / DAY;

export const addDays = (date: string, days: number): string => iso(Date.parse(date) + days * DAY).slice(0, 10);

export const isDate = (text: string): boolean => /^\d{4}-\d\d-\d\d$/.test(text) && readTime(text, 'UTC') !== undefined;

export const startOfDate = (date: string, zone: Zone): number => readTime(date, zone) ?? Number.NaN;

/** So many whole days, of which `first` is the first. */
export const daysFrom = (first: string, days: number, zone: Zone): Span => ({
  start: startOfDate(first, zone),
  end: startOfDate(addDays(first, days), zone),
});

/** So many whole days, of which the last holds `now`. */
export const daysUpTo = (now: number, days: number, zone: Zone): Span =>
  daysFrom(addDays(dateAt(now, zone), 1 - days), days, zone);
