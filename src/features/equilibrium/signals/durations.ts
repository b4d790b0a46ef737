// Lengths of time as people and apps write them.
import { DAY, HOUR, MINUTE, SECOND } from '../../../base/clock.ts';

const UNITS: [names: RegExp, ms: number][] = [
  [/^(d|days?)$/i, DAY],
  [/^(h|hrs?|hours?)$/i, HOUR],
  [/^(m|mins?|minutes?)$/i, MINUTE],
  [/^(s|secs?|seconds?)$/i, SECOND],
];

/** The milliseconds in one of a unit, if it is a unit of time. */
export const unitLength = (unit = ''): number | undefined => UNITS.find(([names]) => names.test(unit))?.[1];

/** The milliseconds in `7h 30m`, `7h30`, `450 min`, `7,5 hours`, `PT7H30M` or `7:30:00`; undefined for anything else. */
export function readDuration(text: string): number | undefined {
  const [, hours, minutes, seconds] = /^(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$/.exec(text) ?? [];
  if (hours) return Number(hours) * HOUR + Number(minutes) * MINUTE + Number(seconds) * SECOND;

  const spelt = text.replace(/^P(\d+D)?T/i, '$1').replace(/^(\d+ ?h ?[0-5]\d)$/i, '$1m');
  // Three digits after a comma may be thousands, so they are not taken.
  const parts = [...spelt.matchAll(/(\d+(?:\.\d+|,\d\d?)?) ?([a-z]+),? ?/giy)];
  if (parts.length === 0 || parts.map(([whole]) => whole).join('') !== spelt) return undefined;
  const total = parts.reduce(
    (all, [, amount = '', unit]) => all + Number(amount.replace(',', '.')) * (unitLength(unit) ?? Number.NaN),
    0,
  );
  return Number.isNaN(total) ? undefined : total;
}
