// Writing Markdown that holds untrusted text.
import { oneLine, printable } from './text.ts';

const escapeMarkup = (text: string): string =>
  text
    .replace(/[\\`|[\]]|~(?=~)|#(?=#)|(?<=#)#/g, '\\$&')
    .replaceAll('<', '&lt;')
    .replace(/^(\s*)([#>])/gm, '$1\\$2');

/** Text that stays inside its line or table cell, and opens no link, fence or tag. */
export const inline = (text: string): string => escapeMarkup(oneLine(text));

function quotation(text: string): string {
  const lines = text.split('\n').map((line) => `> ${line}`.trimEnd());
  return lines.join('\n');
}

/** Text of any number of lines as a quotation, in which it can start no heading, row or fence. */
export function quoted(text: string): string {
  return quotation(escapeMarkup(printable(text).trim()).replace(/^( *)([=-]+ *)$/gm, '$1\\$2'));
}

/** Untrusted Markdown as a quotation that keeps its own layout, and has no tag or image that a viewer would fetch. */
export function quotedMarkdown(text: string): string {
  const inert = printable(text)
    .trim()
    .replace(/<(?=[a-z/!?])/gi, '&lt;')
    .replaceAll('![', '!\\[');
  return quotation(inert);
}

function table({ header, rows }: NonNullable<Part['table']>): string {
  const names = header.map((name) => name.replace(/>$/, ''));
  const row = (cells: readonly string[]): string => `| ${cells.join(' | ')} |`;
  return [row(names), row(names.map(() => '---')), ...rows.map((cells) => row(cells.map(inline)))].join('\n');
}

/** JSON on one line, with nothing in its strings that a Markdown reader or a terminal could act on. */
export function inertJson(value: unknown): string {
  return JSON.stringify(value).replace(
    /[`<#\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** One part of a report, which reads the same in a terminal and in Markdown. All its text is plain. */
export type Part = {
  title?: string;
  /** A header that ends in `>` marks a column of numbers, to be set flush right. */
  table?: { header: string[]; rows: string[][] };
  /** Each item is a headline and any lines of detail. */
  items?: string[][];
  text?: string;
};

export function toMarkdown(parts: readonly Part[], level: '##' | '###'): string {
  return parts
    .flatMap((part) => [
      part.title && `${level} ${part.title}`,
      part.table && table(part.table),
      part.items?.map((lines) => `- ${lines.map(inline).join('\n  ')}`).join('\n'),
      part.text && inline(part.text),
    ])
    .filter(Boolean)
    .join('\n\n');
}
