// CSV as apps and spreadsheets save it: any usual delimiter, with titles above the header and totals below the rows.
import { messageOf, usageError } from '../../../base/errors.ts';
import { some } from '../../../base/format.ts';
import { groupBy } from '../../../base/lists.ts';
import { blocksIn } from '../../../base/markdown-parser.ts';
import { foldedCell, quote, rowOf, type Sheet, type SignalRow, tidy } from './cells.ts';
import type { Signal } from './source.ts';

/** Of two that fit as well the earlier wins, so that a lone column of decimal commas is not split. */
const DELIMITERS = ['\t', ';', '|', ','];
const HEADER_WITHIN = 30;
const TOTAL = /^(grand ?|sub-? ?)?(totals?|sum|summe|gesamt|average|avg|mean)( ?\(.*\))?:?$/i;
const SPAN = /^(of|for|the|this|daily|(week|month|year)(ly)?):?$/i;

/** A comment, or a Markdown fence. A record may well start with #12, and a header with # alone. */
const REMARK = /^(# \S|```)/;
const UNIT = /^([[(](?![\d.,$€£¥ ]+\)).*[)\]]|-|%|h|hours|min|minutes|s|seconds|[dmy]{2,4}([-/.][dmy]{2,4}){2})$/i;

type Line = { number: number; cells: string[] };
type Layout = { delimiter: string; header: Line };

const filled = ({ cells }: Line): string[] => cells.map(tidy).filter(Boolean);

/** The lenient parser keeps a quote that is not closed, and takes the rows up to the next quote into its cell. */
const swallowsRows = (text: string, cell: string): boolean =>
  cell.startsWith('"') && cell.includes('\n') && !text.includes(`"${cell.replaceAll('"', '""')}"`);

/** Markdown ends a table at a gap, and no row after one may be lost. Such a text is left to be read as CSV. */
function markdownRows(text: string, most?: number): Line[] {
  if (!text.split('\n', HEADER_WITHIN).some((line) => /^[-|: \t]+$/.test(line) && line.includes('|'))) return [];
  const lines = text.split('\n', most);
  const blocks = blocksIn(lines, 'literal');
  const tables = blocks.filter(({ kind }) => kind === 'table');
  const outside = tables.flatMap(({ end }, i) => lines.slice(end, tables[i + 1]?.first));
  if (outside.some((line) => line.includes('|'))) return [];
  return tables
    .flatMap(({ children }) => children)
    .map(({ first, content }) => ({
      number: first + 1,
      cells: lines[first]?.includes('|') ? content : content.slice(0, 1),
    }));
}

async function split({ name, text }: Signal, delimiter: string, most?: number): Promise<Line[]> {
  const rows = delimiter === '|' ? markdownRows(text, most) : [];
  if (rows.length > 0) return rows.filter((line) => filled(line).length > 0);
  const { parse } = await import('csv-parse/sync');
  const lines: Line[] = [];
  try {
    parse(text, {
      delimiter,
      to: most,
      relax_column_count: true,
      relax_quotes: true,
      ltrim: delimiter !== '\t',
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
  const runaway = most === undefined && lines.find(({ cells }) => cells.some((cell) => swallowsRows(text, cell)));
  if (runaway) {
    const first = runaway.number - (runaway.cells.join().split('\n').length - 1);
    throw usageError(`${name}:${first}: a quote opens here and is not closed. Close it, or write it as "".`);
  }
  return lines.filter((line) => filled(line).length > 0 && !REMARK.test(line.cells[0] ?? ''));
}

/** How many cells most lines have. */
function usualWidth(lines: readonly Line[]): number {
  const groups = [...groupBy(lines, ({ cells }) => String(cells.length)).values()];
  return groups.sort((a, b) => a.length - b.length).at(-1)?.[0]?.cells.length ?? 0;
}

/** The line that has the most of the wanted columns. Of several, the first that spans the widest table. */
async function findHeader(signal: Signal, columns: readonly string[]): Promise<Layout> {
  const lacking = ({ cells }: Line): string[] =>
    columns.filter((each) => !cells.map(foldedCell).includes(foldedCell(each)));
  const layouts: (Layout & { spans: number })[] = [];
  for (const delimiter of DELIMITERS) {
    const lines = await split(signal, delimiter, HEADER_WITHIN);
    const width = usualWidth(lines);
    const spansIt = (line: Line): boolean =>
      line.cells.length >= width && (columns.length > 0 || 2 * filled(line).length > width);
    layouts.push(...lines.map((header) => ({ delimiter, header, spans: spansIt(header) ? width : 0 })));
  }
  const [best] = layouts.sort((a, b) => lacking(a.header).length - lacking(b.header).length || b.spans - a.spans);
  if (!best) throw usageError(`${signal.name} has no header row.`);
  const { header } = best;
  const [absent] = lacking(header);
  const place = `${signal.name}:${header.number}`;
  if (absent !== undefined) {
    throw usageError(`${place}: no column is named "${absent}". This line has ${some(filled(header).map(quote), 8)}.`);
  }
  const twice = columns.find((each) => header.cells.filter((cell) => foldedCell(cell) === foldedCell(each)).length > 1);
  if (twice) throw usageError(`${place}: two columns are named "${twice}". Rename one.`);
  return best;
}

/** "Total", and also "Weekly total" or, under a column named hours, "Sum of hours". */
function saysTotal(label: string, names: readonly string[]): boolean {
  const rest = label.split(' ').filter((word) => !SPAN.test(word) && !names.includes(foldedCell(word)));
  return TOTAL.test(label) || TOTAL.test(rest.join(' '));
}

/** What marks a record, whatever else its row says: a date in the column `date`, or with no such column, one of `words`. */
type Signs = { date?: string; words?: readonly string[] };

export async function readTable(
  signal: Signal,
  columns: readonly string[],
  { date, words = [] }: Signs = {},
): Promise<Sheet> {
  const { delimiter, header } = await findHeader(signal, columns);
  const names = header.cells.map(foldedCell);
  const positions = columns.map((column) => [column, names.indexOf(foldedCell(column))] as const);
  const dateAt = date === undefined ? -1 : names.indexOf(foldedCell(date));
  const dateIn = ({ cells }: Line): string => tidy(cells[dateAt] ?? '');
  function isTotal(line: Line): boolean {
    const [label = ''] = filled(line);
    if (/\d/.test(dateIn(line)) || !saysTotal(label, names)) return false;
    return date !== undefined || !words.some((word) => foldedCell(word) === foldedCell(label));
  }
  const isHeader = ({ cells }: Line): boolean => names.every((name, i) => name === foldedCell(cells[i] ?? ''));
  const isUnits = (line: Line, i: number): boolean => i === 0 && filled(line).every((cell) => UNIT.test(cell));
  // Words alone on a last line are a record if their column can hold words, and the line has its other cells.
  const isFootnote = (line: Line): boolean =>
    names.length > 1 &&
    filled(line).length === 1 &&
    /^\W*\p{L}+:? \p{L}/u.test(line.cells[0] ?? '') &&
    (line.cells.length === 1 || dateAt === 0);

  const body = (await split(signal, delimiter))
    .filter((line) => line.number > header.number && !isHeader(line) && !isTotal(line))
    .filter((line, i) => !isUnits(line, i));
  const rows = body
    .slice(0, body.findLastIndex((line) => !isFootnote(line)) + 1)
    .map(({ number, cells }): SignalRow => {
      const place = `${signal.name}:${number}`;
      if (cells.slice(names.length).some((cell) => tidy(cell))) {
        const cause = `this row has ${cells.length} cells, and the header has ${names.length}`;
        throw usageError(`${place}: ${cause}. Put quotes around a cell that holds ${JSON.stringify(delimiter)}.`);
      }
      const entries = positions.map(([column, at]): [string, string] => [column, cells[at] ?? '']);
      return rowOf(place, entries);
    });
  return { rows, pointIsDecimal: delimiter === ',' };
}
