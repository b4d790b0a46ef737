// A column of dates. Whether the day or the month comes first is settled once, by the whole column, and never guessed.
import { DAY, dayOf, iso, readTime, SECOND, type Zone } from '../../../base/clock.ts';
import type { DimensionConfig } from '../config.ts';
import { badCell, type Cell, LONGEST_VALUE } from './cells.ts';

type Order = NonNullable<DimensionConfig['dateOrder']>;

/** A date with no time lasts from its midnight until its end, and only then begins to age. */
export type Moment = { at: number; until: number };

const ORDERS: readonly Order[] = ['dmy', 'mdy', 'ymd'];
const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const WEEKDAY = /^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? /i;
const TIME =
  /(?:T|,? (?:at )?)(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)? ?(?:([ap])\.?m\.?)? ?(Z|UTC|GMT)?([+-]\d\d(?::?\d\d)?)?$/i;
const SPREADSHEET_EPOCH = Date.UTC(1899, 11, 30);

const two = (part: string | number): string => String(part).padStart(2, '0');

/** Dates that are written as one number, in ISO 8601: 20260302, Unix time, and a spreadsheet's count of days. */
function spellOut(text: string): string {
  if (/^\d{10}(\.\d+)?$/.test(text)) return iso(Number(text) * SECOND);
  if (/^\d{13}$/.test(text)) return iso(Number(text));
  if (/^[3-6]\d{4}([.,]\d+)?$/.test(text)) {
    const wall = iso(SPREADSHEET_EPOCH + Math.round((Number(text.replace(',', '.')) * DAY) / SECOND) * SECOND);
    return wall.slice(0, 19).replace('T00:00:00', '');
  }
  return text.replace(/^(\d{4})(\d\d)(\d\d)(?=$|T)/, '$1-$2-$3').replace(/T(\d\d)(\d\d)(\d\d)/, 'T$1:$2:$3');
}

/** The date's text, and its time as ISO 8601 would add it. */
function splitTime(text: string): [date: string, time: string] {
  const match = TIME.exec(text);
  if (!match) return [text, ''];
  const [, hour = '', minute, seconds = '', half, utc, offset] = match;
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === 'p' ? 12 : 0) : hour;
  const zone = offset?.padEnd(5, '0') ?? (utc ? 'Z' : '');
  return [text.slice(0, match.index), `T${two(hours)}:${minute}${seconds}${zone}`];
}

/** The year, month and day of a date's text, if the column is in `order`. Most spellings leave no choice. */
function partsOf(date: string, order: Order, isDeclared: boolean): (string | number)[] {
  const words = date.replace(/(?<=\d)(st|nd|rd|th)\b( of)?/i, '').match(/\d+|[a-z]+/gi) ?? [];
  const [a = '', b = '', c = ''] = words;
  if (words.length !== 3) return [];
  const month = (word: string): number =>
    word.length < 3 ? 0 : MONTHS.findIndex((name) => name.startsWith(word.toLowerCase())) + 1;
  if (/^\d{4}$/.test(a)) return [a, month(b) || b, c];
  if (month(a)) return [c, month(a), b];
  if (month(b)) return [c, month(b), a];
  if (order !== 'ymd') return order === 'dmy' ? [c, b, a] : [c, a, b];
  // A short year comes first in 26-03-02, and hardly ever between slashes or points.
  return c.length <= 2 && (isDeclared || date.includes('-')) ? [a, b, c] : [];
}

function momentOf({ given }: Cell, order: Order, isDeclared: boolean, zone: Zone): Moment | undefined {
  const text = String(given);
  if (text.length > LONGEST_VALUE) return undefined;
  const [date, time] = splitTime(spellOut(text).replace(WEEKDAY, ''));
  const [year = '', month = '', day = ''] = partsOf(date, order, isDeclared);
  const at = readTime(`${String(year).replace(/^\d\d$/, '20$&')}-${two(month)}-${two(day)}${time}`, zone);
  return at === undefined ? undefined : { at, until: time ? at : dayOf(at, zone).end };
}

export function readDates(cells: readonly Cell[], declared: Order | undefined, zone: Zone): Moment[] {
  let fitting = (declared ? [declared] : ORDERS).map((order) => ({ order, moments: [] as Moment[] }));
  for (const cell of cells) {
    const read = (order: Order): Moment | undefined => momentOf(cell, order, declared !== undefined, zone);
    const before = fitting.map(({ order }) => order).join(' or ');
    fitting = fitting.filter(({ order, moments }) => {
      const moment = read(order);
      return moment && moments.push(moment);
    });
    if (fitting.length > 0) continue;
    if (!ORDERS.some(read)) throw badCell(cell, 'is not a date with a day, a month and a year, such as 2026-03-02.');
    const source = declared ? 'dateOrder gives' : 'the dates above it have';
    throw badCell(cell, `is not in the order ${before}, which ${source}.`);
  }
  const moments = fitting[0]?.moments ?? [];
  const doubtful = cells.find((_, i) => fitting.some((other) => other.moments[i]?.at !== moments[i]?.at));
  if (!doubtful) return moments;
  const orders = fitting.map(({ order }) => order).join(' or ');
  const cause = `can be read in more than one order, and no other date settles it. Set dateOrder to ${orders}.`;
  throw badCell(doubtful, cause);
}
