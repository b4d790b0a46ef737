// A column of numbers. What a comma or a point means is settled once, by the whole column.
import { DAY, HOUR, MINUTE, SECOND } from '../../../base/clock.ts';
import type { DimensionConfig } from '../config.ts';
import { badCell, type Cell, LONGEST_VALUE } from './cells.ts';

type Mark = NonNullable<DimensionConfig['decimal']>;

/** What a cell is with a decimal point, and with a decimal comma. Undefined where it is then no number. */
type Readings = Record<Mark, number | undefined>;

const SPELLINGS: Record<Mark, RegExp> = {
  point: /^([+-]?)(\d*|[1-9]\d{0,2}(?:[, '’]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d*))?(e[+-]?\d+)?$/i,
  comma: /^([+-]?)(\d*|[1-9]\d{0,2}(?:[. '’]\d{3})+)(?:,(\d*))?(e[+-]?\d+)?$/i,
};

function numberWith(mark: Mark, text: string): number | undefined {
  const [, sign, whole = '', fraction = '', exponent = ''] = SPELLINGS[mark].exec(text) ?? [];
  const value = Number(`${sign}${whole.replace(/\D/g, '')}.${fraction}${exponent}`);
  return Number.isFinite(value) ? value : undefined;
}

/** A duration in the dimension's unit, or undefined for text that is not one. */
function lengthIn(unit: string | undefined, cell: Cell, text: string): number | undefined {
  const [, hours, minutes] = /^(\d+):([0-5]\d)$/.exec(text) ?? [];
  const ms = hours ? Number(hours) * HOUR + Number(minutes) * MINUTE : readDuration(text);
  if (ms === undefined) return undefined;
  const one = unitLength(unit);
  if (!one) throw badCell(cell, 'is a length of time. Set the unit to hours, minutes or seconds.');
  if (hours && one < HOUR) {
    throw badCell(cell, 'may be hours and minutes, or minutes and seconds. Set the unit to hours, or export H:MM:SS.');
  }
  return ms / one;
}

function readingsOf(cell: Cell, unit: string | undefined): Readings {
  const { given } = cell;
  if (typeof given === 'number' && Number.isFinite(given)) return { point: given, comma: given };
  const text = String(given);
  if (text.length > LONGEST_VALUE) throw badCell(cell, 'is not a number.');
  const suffix = unit === 'percent' ? '%' : (unit ?? '').toLowerCase();
  const bare = (text.toLowerCase().endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text)
    .replace(/ ?[$€£¥] ?/, '')
    .replace(/^\((.*)\)$/, '-$1')
    .trim();
  const readings = { point: numberWith('point', bare), comma: numberWith('comma', bare) };
  if (readings.point !== undefined || readings.comma !== undefined) return readings;
  const length = lengthIn(unit, cell, text);
  if (length !== undefined) return { point: length, comma: length };
  throw badCell(cell, text.endsWith('%') ? 'is a percentage. Set the unit to percent.' : 'is not a number.');
}

export function readNumbers(
  cells: readonly Cell[],
  { unit, decimal }: Pick<DimensionConfig, 'unit' | 'decimal'>,
  pointIsDecimal: boolean,
): number[] {
  const column = cells.map((cell) => ({ cell, ...readingsOf(cell, unit) }));
  const telling = column.find(({ point, comma }) => point === undefined || comma === undefined);
  const mark = decimal ?? (telling && (telling.point === undefined ? 'comma' : 'point'));
  return column.map(({ cell, ...readings }) => {
    const { point, comma } = readings;
    if (!mark && point !== comma && !(pointIsDecimal && String(cell.given).includes('.'))) {
      throw badCell(cell, `may be ${point} or ${comma}. Set decimal to point or comma.`);
    }
    const value = readings[mark ?? 'point'];
    if (value !== undefined) return value;
    const because = decimal ? `decimal is set to ${mark}` : `${telling?.cell.place} has a decimal ${mark}`;
    throw badCell(cell, `is not a number here, since ${because}.`);
  });
}

const UNITS: [names: RegExp, ms: number][] = [
  [/^(d|days?)$/i, DAY],
  [/^(h|hrs?|hours?)$/i, HOUR],
  [/^(m|mins?|minutes?)$/i, MINUTE],
  [/^(s|secs?|seconds?)$/i, SECOND],
];

/** The milliseconds in one of a unit, if it is a unit of time. */
const unitLength = (unit = ''): number | undefined => UNITS.find(([names]) => names.test(unit))?.[1];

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
