// Records from JSON or JSON Lines.
import { usageError } from '../../../base/errors.ts';
import { some } from '../../../base/format.ts';
import { isRecord, jsonLines, lineOfJsonError, tryJson } from '../../../base/text.ts';
import { foldedCell, quote, rowOf, type Sheet } from './cells.ts';
import type { Signal } from './source.ts';

type Item = { place: string; value: unknown };

/** What a dotted path leads to. A key that itself holds dots is found too. */
function follow(from: unknown, path: string): unknown {
  if (typeof from !== 'object' || from === null) return undefined;
  const child = (name: string): unknown => {
    const key = Object.hasOwn(from, name)
      ? name
      : Object.keys(from).find((each) => foldedCell(each) === foldedCell(name));
    return key === undefined ? undefined : Reflect.get(from, key);
  };
  const dot = path.indexOf('.');
  const whole = child(path);
  return whole !== undefined || dot < 0 ? whole : follow(child(path.slice(0, dot)), path.slice(dot + 1));
}

const keysText = (value: unknown): string =>
  isRecord(value) && Object.keys(value).length > 0 ? ` It has ${some(Object.keys(value).map(quote), 8)}.` : '';

function notJson({ name, text }: Signal): Error {
  let line: number | undefined;
  try {
    JSON.parse(text);
  } catch (error) {
    // The parser's own message quotes the text, which may hold anything.
    line = lineOfJsonError(text, error);
  }
  return usageError(
    `${name}${line ? `:${line}` : ''}: this is not JSON. Look for a comment, a stray comma or a missing end.`,
  );
}

function linesOf(signal: Signal): Item[] {
  const lines = jsonLines(signal.text);
  if (!/\.(jsonl|ndjson)$/i.test(signal.name) && !isRecord(lines[0]?.value)) throw notJson(signal);
  return lines.map(({ line, value }) => {
    if (value === undefined) throw usageError(`${signal.name}:${line}: this line is not JSON.`);
    return { place: `${signal.name}:${line}`, value };
  });
}

const holdsList = (value: unknown): boolean =>
  Array.isArray(value) || (isRecord(value) && Object.values(value).some(holdsList));

/** A list is the records. An object is one record if it has the wanted keys, and otherwise holds their list. */
function recordsIn(name: string, data: unknown, columns: readonly string[], path: string | undefined): unknown {
  if (path !== undefined) {
    const found = follow(data, path);
    if (typeof found === 'object' && found !== null) return found;
    throw usageError(`${name} has no records at "${path}".${keysText(data)}`);
  }
  if (!isRecord(data) || (columns.length > 0 && columns.every((each) => follow(data, each) !== undefined))) return data;
  const lists = Object.keys(data).filter((key) => Array.isArray(data[key]));
  if (lists.length > 1)
    throw usageError(`${name} holds the lists ${some(lists.map(quote), 8)}. Name one in "records".`);
  if (lists[0] !== undefined) return data[lists[0]];
  // With no key to look for, a wrapper or an error message would count as one record. A command may print just one.
  if (columns.length === 0 && (/\.json$/i.test(name) || holdsList(data))) {
    throw usageError(`${name} has no list at its top to count. Give the path to one in "records".${keysText(data)}`);
  }
  return data;
}

function itemsOf(signal: Signal, columns: readonly string[], path: string | undefined): Item[] {
  const { name, text } = signal;
  const data = tryJson(text);
  if (data === undefined || (isRecord(data) && /\.(jsonl|ndjson)$/i.test(name))) return linesOf(signal);
  const found = recordsIn(name, data, columns, path);
  if (!Array.isArray(found)) return [{ place: name, value: found }];
  return found.map((value, i) => ({ place: `${name}, record ${i + 1}`, value }));
}

/** `bare` is the column that a record stands for when it is only a number or a word. */
export function readJson(signal: Signal, columns: readonly string[], bare: string, path?: string): Sheet {
  const items = itemsOf(signal, columns, path);
  const cellOf = ({ value }: Item, column: string): unknown =>
    typeof value !== 'object' && column === bare ? value : follow(value, column);
  const absent =
    items.length > 0 && columns.find((column) => items.every((item) => cellOf(item, column) === undefined));
  if (absent) throw usageError(`${signal.name}: no record has "${absent}".${keysText(items[0]?.value)}`);

  const rows = items.map((item) =>
    rowOf(
      item.place,
      columns.map((column) => {
        const given = cellOf(item, column) ?? '';
        if (typeof given !== 'object') return [column, typeof given === 'number' ? given : String(given)];
        throw usageError(`${item.place}: "${column}" is a list or an object, and not one value.${keysText(given)}`);
      }),
    ),
  );
  return { rows, pointIsDecimal: true };
}
