// What the readers of tables and of JSON both give.
import { type Problem, usageError } from '../../../base/errors.ts';

/** A number is one that JSON gave as such. `place` is `file:line`, or names a record. */
export type Cell = { given: string | number; place: string };

/** The cells of the wanted columns, by the names that the config gives them. An empty one is left out. */
export type SignalRow = { place: string; cells: Map<string, Cell> };

/** `pointIsDecimal` where the format leaves no doubt about 1.234: in JSON, and between commas. */
export type Sheet = { rows: SignalRow[]; pointIsDecimal: boolean };

/** A cell's text without what a spreadsheet adds to keep it as text, and with plain spaces, digits and minus signs. */
export function tidy(text: string): string {
  // Nearly every cell is tidy already, and an export may have a million.
  if (!/[^ -~]|^[ '=]| $| {2}/.test(text)) return text;
  return text
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .replace(/[\u2010-\u2015\u2212]/g, '-')
    .replace(/\s+/g, ' ')
    .trim()
    .replace(/^="(.*)"$|^'/, '$1');
}

/** A name or a word without the case and the joints that differ from one export to the next. A+ and A- stay apart. */
export const foldedCell = (text: string): string =>
  tidy(text)
    .toLowerCase()
    .replace(/(?<=\p{L})[_-](?=[\p{L}\p{N}])| |[.:]$/gu, '');

const BLANK = /^(-*|\?|#?n\/?a|nan|null|none|nil|\\n)$/i;

export function rowOf(place: string, entries: readonly [column: string, given: string | number][]): SignalRow {
  const cells = entries
    .map(([column, given]) => [column, { given: typeof given === 'string' ? tidy(given) : given, place }] as const)
    .filter(([, { given }]) => given !== '');
  return { place, cells: new Map(cells) };
}

/** It holds one of the marks that stand for no value. */
export const isBlankCell = ({ given }: Cell): boolean => BLANK.test(String(given));

const LONGEST_QUOTED = 40;

/** Long text is not quoted in part, because a part of a secret would escape redaction. */
export const quote = (text: string): string =>
  text.length <= LONGEST_QUOTED ? `"${text}"` : `a text of ${text.length} characters`;

export const badCell = ({ place, given }: Cell, cause: string): Problem =>
  usageError(`${place}: ${quote(String(given))} ${cause}`);

/** No number or date is longer, and the patterns that read them are spared the rest. */
export const LONGEST_VALUE = 100;
