// CSV as apps and spreadsheets save it: any usual delimiter, with titles above the header and totals below the rows.
import { messageOf, usageError } from '../../store/errors.ts';
import { some } from '../../store/format.ts';
import { folded, quote, type Row, rowOf, type Sheet, tidy } from './cells.ts';
import type { Signal } from './source.ts';

/** Of two that fit as well the earlier wins, so that a lone column of decimal commas is not split. */
const DELIMITERS = ['\t', ';', '|', ','];
const HEADER_WITHIN = 30;
const TOTAL = /^(grand ?|sub-? ?)?(totals?|sum|summe|gesamt|average|avg|mean)( ?\(.*\))?:?$/i;

type Line = { number: number; cells: string[] };
type Layout = { delimiter: string; header: Line };

const filled = ({ cells }: Line): string[] => cells.map(tidy).filter(Boolean);

async function split({ name, text }: Signal, delimiter: string, most?: number): Promise<Line[]> {
  const { parse } = await import('csv-parse/sync');
  const lines: Line[] = [];
  try {
    parse(text, {
      delimiter,
      to: most,
      relax_column_count: true,
      relax_quotes: true,
      ltrim: true,
      comment: '#',
      comment_no_infix: true,
      skip_empty_lines: true,
      on_record: (cells: string[], { lines: number }) => {
        lines.push({ number, cells });
        return cells;
      },
    });
  } catch (error) {
    // A trial with the wrong delimiter may fail, and the lines before that still show whether it fits.
    if (most === undefined) throw usageError(`${name} is not CSV. ${messageOf(error)}`);
  }
  return lines.filter((line) => filled(line).length > 0);
}

/** The delimiter and the line that show the most of the wanted columns; of several, the first of the widest. */
async function findHeader(signal: Signal, columns: readonly string[]): Promise<Layout> {
  const lacking = ({ cells }: Line): string[] => columns.filter((each) => !cells.map(folded).includes(folded(each)));
  const layouts: Layout[] = [];
  for (const delimiter of DELIMITERS) {
    layouts.push(...(await split(signal, delimiter, HEADER_WITHIN)).map((header) => ({ delimiter, header })));
  }
  const [best] = layouts.sort(
    ({ header: a }, { header: b }) => lacking(a).length - lacking(b).length || filled(b).length - filled(a).length,
  );
  if (!best) throw usageError(`${signal.name} has no header row.`);
  const { header } = best;
  const [absent] = lacking(header);
  const place = `${signal.name}:${header.number}`;
  if (absent !== undefined) {
    throw usageError(`${place}: no column is named "${absent}". This line has ${some(filled(header).map(quote), 8)}.`);
  }
  const twice = columns.find((each) => header.cells.filter((cell) => folded(cell) === folded(each)).length > 1);
  if (twice) throw usageError(`${place}: two columns are named "${twice}". Rename one.`);
  return best;
}

/** `date` is the column of dates, if there is one: a row that has a date is a record, whatever else it says. */
export async function readTable(signal: Signal, columns: readonly string[], date?: string): Promise<Sheet> {
  const { delimiter, header } = await findHeader(signal, columns);
  const names = header.cells.map(folded);
  const positions = columns.map((column) => [column, names.indexOf(folded(column))] as const);
  const dateAt = date === undefined ? -1 : names.indexOf(folded(date));
  const dateIn = ({ cells }: Line): string => tidy(cells[dateAt] ?? '');
  const isTotal = (line: Line): boolean => TOTAL.test(filled(line)[0] ?? '') && !/\d/.test(dateIn(line));
  const isHeader = ({ cells }: Line): boolean => names.every((name, i) => name === folded(cells[i] ?? ''));
  const isFootnote = (line: Line): boolean =>
    filled(header).length > 1 && filled(line).length === 1 && /^\W*\p{L}+:? \p{L}/u.test(line.cells[0] ?? '');

  const body = (await split(signal, delimiter)).filter(
    (line) => line.number > header.number && !isHeader(line) && !isTotal(line),
  );
  const rows = body.slice(0, body.findLastIndex((line) => !isFootnote(line)) + 1).map(({ number, cells }): Row => {
    const place = `${signal.name}:${number}`;
    if (cells.slice(names.length).some((cell) => tidy(cell))) {
      const cause = `this row has ${cells.length} cells, and the header has ${names.length}`;
      throw usageError(`${place}: ${cause}. Put quotes around a cell that holds ${JSON.stringify(delimiter)}.`);
    }
    return rowOf(
      place,
      positions.map(([column, at]) => [column, cells[at] ?? '']),
    );
  });
  return { rows, pointIsDecimal: delimiter === ',' };
}
