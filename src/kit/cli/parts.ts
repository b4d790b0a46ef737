// Building the parts of a report, with what has nothing to say left out.
import type { Part } from '../../base/markdown.ts';

type Absent = false | null | undefined;

/** An item for each line that is there. */
export const itemsOf = (lines: readonly (string | Absent)[]): string[][] =>
  lines.flatMap((line) => (line ? [[line]] : []));

export const factItems = (facts: Record<string, string | Absent>): string[][] =>
  itemsOf(Object.entries(facts).map(([label, fact]) => fact && `${label}: ${fact}`));

export function withoutEmptyColumns(header: string[], rows: string[][]): NonNullable<Part['table']> {
  const used = (_cell: string, i: number): boolean => rows.some((row) => row[i]);
  return { header: header.filter(used), rows: rows.map((row) => row.filter(used)) };
}

export const listPart = (title: string, lines: readonly string[] = []): Part[] =>
  lines.length > 0 ? [{ title, items: lines.map((line) => [line]) }] : [];
