// Where a duration, an amount and a time fall on a chart, and which round ones are named.
import { DAY, HOUR, MINUTE, offsetAt, type Span, wallMinute, type Zone } from '../../base/clock.ts';

/** `place` is a share of the axis, from 0 to 1. */
export type Axis = { place(value: number): number; ticks: { value: number; label: string }[] };

const ROUND_SECONDS = [
  ...[0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30],
  ...[60, 120, 200, 300, 600, 1200, 1800, 3600, 7200, 14_400, 43_200, 86_400],
];
const DECADES = [0.001, 0.01, 0.1, 1, 10, 100, 1000, 10_800, 86_400];
const MOST_TICKS = 5;

/** When the highest is this many times the usual, the usual ones would all lie on the floor of a linear axis. */
const LOG_RATIO = 15;

/** The unit goes by the step between ticks, so that a linear axis has only one. */
function secondsLabel(value: number, step: number): string {
  if (step >= 3600) return `${Number((value / 3600).toFixed(1))} h`;
  return step < 0.5 ? `${Math.round(value * 1000)} ms` : `${Number(value.toFixed(1))} s`;
}

/** An axis of seconds that has room for every duration and every limit. */
export function secondsAxis(durations: readonly number[], limits: readonly number[]): Axis & { isLog: boolean } {
  const sorted = durations.toSorted((a, b) => a - b);
  const highest = Math.max(0.001, sorted.at(-1) ?? 0, ...limits);
  const usual = sorted[Math.floor(sorted.length * 0.75)] ?? highest;
  const tick = (value: number, step: number) => ({ value, label: secondsLabel(value, step) });
  if (highest <= LOG_RATIO * Math.max(usual, 0.001)) {
    const top = highest * 1.08;
    const step = ROUND_SECONDS.find((each) => top / each <= MOST_TICKS) ?? top;
    const ticks = Array.from({ length: Math.floor(top / step) + 1 }, (_, i) => tick(i * step, step));
    return { isLog: false, place: (value) => value / top, ticks };
  }
  const lowest = Math.min(sorted[0] ?? 0, ...limits);
  const [floor, top] = [DECADES.findLast((each) => each <= lowest) ?? 0.001, highest * 1.4];
  return {
    isLog: true,
    place: (value) => Math.log(Math.max(value, floor) / floor) / Math.log(top / floor),
    ticks: DECADES.filter((each) => each >= floor && each <= top).map((each) => tick(each, each)),
  };
}

const ROUND_DOLLARS = [0.001, 0.01, 0.1, 1, 10, 100, 1000, 10_000].flatMap((unit) => [unit, 2 * unit, 5 * unit]);

export function dollarAxis(highest: number): Axis {
  const top = 1.08 * (highest || 1);
  const step = ROUND_DOLLARS.find((each) => top / each <= MOST_TICKS) ?? top;
  const label = (value: number): string => `$${value.toFixed(step >= 1 ? 0 : step >= 0.01 ? 2 : 3)}`;
  const values = Array.from({ length: Math.floor(top / step) + 1 }, (_, i) => i * step);
  return { place: (value) => value / top, ticks: values.map((value) => ({ value, label: label(value) })) };
}

const ROUND_TIMES = [
  ...[1, 2, 5, 10, 15, 30].map((n) => n * MINUTE),
  ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 3, 7, 14, 28, 56, 91, 182, 364].map((n) => n * DAY),
];
const MONTHS = 'Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec'.split(' ');
const MOST_TIMES = 6;

/** `2 Mar`, of `2026-03-02`. */
export const dateLabel = (date: string): string => `${Number(date.slice(8))} ${MONTHS[Number(date.slice(5, 7)) - 1]}`;

export function timeAxis(span: Span, zone: Zone): Axis {
  // A margin keeps the first and last marks off the edges, and gives a single run somewhere to be.
  const margin = span.end - span.start < MINUTE ? MINUTE : (span.end - span.start) * 0.02;
  const [start, end] = [span.start - margin, span.end + margin];
  const step = ROUND_TIMES.find((each) => (end - start) / each <= MOST_TIMES) ?? end - start;
  const ticks: Axis['ticks'] = [];
  for (let wall = Math.ceil((start + offsetAt(start, zone)) / step) * step; ; wall += step) {
    const value = wall - offsetAt(wall - offsetAt(wall, zone), zone);
    if (value > end) break;
    const [year, month, day, time] = wallMinute(value, zone).split(/[- ]/);
    const name = MONTHS[Number(month) - 1];
    const date = step > 56 * DAY ? `${name} ${year}` : `${Number(day)} ${name}`;
    ticks.push({ value, label: step >= DAY || time === '00:00' ? date : (time ?? '') });
  }
  return { place: (at) => (at - start) / (end - start), ticks };
}
