// From a signal's text to one value and its age.

import { dateAt, daysFrom, daysUpTo, type Zone } from '../../../base/clock.ts';
import { isBug, messageOf, usageError } from '../../../base/errors.ts';
import { count, rounded } from '../../../base/format.ts';
import { mean, sum } from '../../../base/lists.ts';
import type { Workspace } from '../../../config/workspace.ts';
import { DIMENSION, type DimensionConfig } from '../config.ts';
import { isWordScale } from '../dimensions.ts';
import { badCell, type Cell, foldedCell, isBlankCell, rowOf, type Sheet, type SignalRow } from './cells.ts';
import { type Moment, readDates } from './dates.ts';
import { readJson } from './json.ts';
import { readNumbers } from './numbers.ts';
import { fetchSignal, type Signal } from './source.ts';
import { readTable } from './table.ts';

/** `at` is the time that the data speaks of, and `items` how many records are behind it. */
export type Observation = { at?: number; items?: number } & (
  | { value: number; summary: string }
  | { nothing: string; unreadable?: true; skipped?: true }
);

type Take = NonNullable<DimensionConfig['take']>;
type Point = Moment & { value: number };

export const lastDaysText = (days: number): string => (days === 1 ? 'today' : `in the last ${days} days`);

async function sheetOf(signal: Signal, declared: DimensionConfig): Promise<Sheet> {
  const { value = DIMENSION.defaults.value, date, where = {}, take, records, scale = {} } = declared;
  const columns = [...new Set([...(take === 'count' ? [] : [value]), ...(date ? [date] : []), ...Object.keys(where)])];
  const { name, text } = signal;
  const isNamedTable = /\.[ct]sv$/i.test(name);
  if (!isNamedTable && (/\.(jsonl?|ndjson)$/i.test(name) || /^\s*[[{]/.test(text))) {
    return readJson(signal, columns, value, records);
  }
  const isOneValue = !isNamedTable && declared.value === undefined && columns.join() === value;
  if (isOneValue && !text.trim().includes('\n')) return { rows: [rowOf(name, [[value, text]])], pointIsDecimal: true };
  return readTable(signal, columns, { date, words: [...Object.keys(scale), ...Object.values(where)] });
}

function valuesOf(cells: readonly Cell[], declared: DimensionConfig, { pointIsDecimal }: Sheet): number[] {
  const { scale } = declared;
  if (!scale || !isWordScale(scale)) return readNumbers(cells, declared, pointIsDecimal);
  const scores = new Map(Object.entries(scale).map(([word, score]) => [foldedCell(word), score]));
  return cells.map((cell) => {
    const score = scores.get(foldedCell(String(cell.given)));
    if (score === undefined) throw badCell(cell, `is not in the scale, which has ${Object.keys(scale).join(', ')}.`);
    return score;
  });
}

/** An export may give a whole number decimals, as 1.0 or 1,00. */
function isSame(given: string, wanted: string): boolean {
  const plain = (text: string): string => foldedCell(text).replace(/^(-?\d+)[.,]00?$/, '$1');
  return plain(given) === plain(wanted);
}

/** The records that count. One with no value is a day that was not measured, and not a zero. */
function pointsOf(sheet: Sheet, signal: Signal, declared: DimensionConfig, zone: Zone): Point[] {
  const { value = DIMENSION.defaults.value, date, where = {}, take, scale = {}, dateOrder } = declared;
  const words = Object.keys(scale).map(foldedCell);
  const hasValue = (cell?: Cell): boolean =>
    cell !== undefined && (!isBlankCell(cell) || words.includes(foldedCell(`${cell.given}`)));
  const isWanted = ({ cells }: SignalRow): boolean =>
    Object.entries(where).every(([column, wanted]) => isSame(`${cells.get(column)?.given ?? ''}`, wanted));
  const rows = sheet.rows.filter((row) => isWanted(row) && (take === 'count' || hasValue(row.cells.get(value))));
  const column = (name: string): Cell[] =>
    rows.map(({ place, cells }) => {
      const cell = cells.get(name);
      if (!cell) throw usageError(`${place}: this record has no "${name}". Fill it in, or remove the record.`);
      return cell;
    });

  const values = take === 'count' ? [] : valuesOf(column(value), declared, sheet);
  const moments = date ? readDates(column(date), dateOrder, zone) : [];
  return rows.map((_, i) => ({ value: values[i] ?? 1, ...(moments[i] ?? { at: signal.at, until: signal.at }) }));
}

const greatest = (values: readonly number[]): number => values.reduce((a, b) => Math.max(a, b), -Infinity);

/** None depends on the order of the records: of several that are the latest, the mean is taken. */
function reduce(points: readonly Point[], take: Take): number {
  const values = points.map(({ value }) => value);
  if (take === 'sum' || take === 'count') return sum(values);
  if (take === 'mean') return mean(values);
  if (take === 'max') return greatest(values);
  if (take === 'min') return -greatest(values.map((value) => -value));
  const newest = greatest(points.map(({ at }) => at));
  return mean(points.filter(({ at }) => at === newest).map(({ value }) => value));
}

function windowOf({ date, lastDays, nextDays }: DimensionConfig, now: number, zone: Zone) {
  if (nextDays) {
    const text = nextDays === 1 ? ' today' : ` in the next ${nextDays} days`;
    return { ...daysFrom(dateAt(now, zone), nextDays, zone), text };
  }
  const end = date ? now + 1 : Infinity;
  if (!lastDays) return { start: -Infinity, end, text: '' };
  return { start: daysUpTo(now, lastDays, zone).start, end, text: ` ${lastDaysText(lastDays)}` };
}

export async function observe(
  signal: Signal,
  declared: DimensionConfig,
  now: number,
  zone: Zone,
): Promise<Observation> {
  const { take = DIMENSION.defaults.take, date, nextDays, unit } = declared;
  const { ageOf = date && !nextDays ? 'record' : 'source' } = declared;
  const all = pointsOf(await sheetOf(signal, declared), signal, declared, zone);
  if (take === 'latest' && !date && all.length > 1) {
    throw usageError(`${signal.name} has ${all.length} records. Set date, so that the latest is known, or set take.`);
  }
  const { start, end, text } = windowOf(declared, now, zone);
  const begun = all.filter((point) => point.at < end);
  const points = begun.filter((point) => point.at >= start);
  const nothing = `${signal.name} has no record that counts${text}`;
  if (ageOf === 'record' && begun.length === 0) return { nothing };
  const at = ageOf === 'record' ? greatest(begun.map(({ until }) => until)) : signal.at;
  const items = points.length;
  // No records add up to 0, but they have no mean.
  if (items === 0 && take !== 'sum' && take !== 'count') return { nothing, at, items };

  const value = reduce(points, take);
  if (!Number.isFinite(value)) throw usageError(`${signal.name} has values that are too large to add up.`);
  const amount = `${rounded(value, 2)}${unit ? ` ${unit}` : ''}`;
  const how = take === 'latest' || take === 'count' ? '' : `, the ${take} of ${count(items, 'record')}`;
  return { value, at, items, summary: `${take === 'count' && !unit ? count(items, 'record') : amount}${how}${text}` };
}

/** What a file or a command says now. One that cannot be read says nothing, and why. */
export async function readSignal(
  workspace: Workspace,
  declared: DimensionConfig,
  signal?: AbortSignal,
): Promise<Observation> {
  try {
    const found = await fetchSignal(workspace, declared, signal);
    return 'nothing' in found ? found : await observe(found, declared, workspace.now(), workspace.config.timezone);
  } catch (error) {
    if (isBug(error)) throw error;
    return { nothing: messageOf(error), unreadable: true };
  }
}
