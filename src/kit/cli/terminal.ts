// Building a report's parts, and laying them out as plain aligned text. Whatever came from a job, a host or a proposal
// is made printable here.

import { Chalk, type ChalkInstance } from 'chalk';
import stringWidth from 'string-width';
import type { Part } from '../../base/markdown.ts';
import type { Env } from '../../base/secrets/env-file.ts';
import { oneLine } from '../../base/text.ts';
import { isTerminal } from './output.ts';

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

export const tableOr = (header: string[], rows: string[][], none: string): Part =>
  rows.length > 0 ? { table: { header, rows } } : { text: none };

export function colours(env: Env): ChalkInstance {
  return new Chalk({ level: isTerminal() && !env.NO_COLOR && env.TERM !== 'dumb' ? 1 : 0 });
}

const LONGEST_LINE = 4000;

/** The library takes tens of milliseconds to load, which a binary leaves until it is called. */
const widthOf = (text = ''): number => (/[^ -~…]/.test(text) ? stringWidth(text) : text.length);

function columns({ header, rows }: NonNullable<Part['table']>): string[] {
  const all = [header.map((name) => name.replace(/>$/, '')), ...rows.map((row) => row.map((cell) => oneLine(cell)))];
  const widths = header.map((_, i) => all.reduce((widest, row) => Math.max(widest, widthOf(row[i])), 0));
  function fit(cell: string, i: number): string {
    const gap = ' '.repeat(Math.max(0, (widths[i] ?? 0) - widthOf(cell)));
    return header[i]?.endsWith('>') ? gap + cell : cell + gap;
  }
  return all.map((row) => row.map(fit).join('  ').trimEnd());
}

export function toTerminal(parts: readonly Part[], env: Env): string {
  const { bold, dim } = colours(env);
  const line = (text: string): string => oneLine(text, LONGEST_LINE);
  return parts
    .map(({ title, table, items = [], text }) => {
      const [header, ...rows] = table ? columns(table) : [];
      const indent = title ? '  ' : '';
      const body = [
        ...(header === undefined ? [] : [dim(header), ...rows]),
        ...items.flatMap(([first = '', ...rest]) => [
          line(first),
          ...rest.filter(Boolean).map((more) => `  ${line(more)}`),
        ]),
        ...(text ? [line(text)] : []),
      ];
      return [...(title ? [bold(line(title))] : []), ...body.map((row) => indent + row)].join('\n');
    })
    .join('\n\n');
}

/** The value for `--json`, and the same for a terminal. */
export type Shown = [value: unknown, parts: Part[]];
