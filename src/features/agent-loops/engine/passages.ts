// Reading a report: its passages, what each cites and quotes, and the notes that end it.
import { blocksIn, fencedLines, isQuoted } from '../../../base/markdown-parser.ts';

/** A paragraph, list item or table row, with the lines of output that are set off after it. */
export type ReportPassage = { text: string; blocks: string[]; cites: string[] };

const BRACKETS = /\[[^[\]]*\bT\d+\b[^[\]]*\]|\([^()]*\bT\d+\b[^()]*\)/g;
const QUOTED_OR_CODE = /"((?:[^"\\\n]|\\.)+)"|“([^”\n]+)”|`[^`]*`/g;
const CITATION_AS_CODE = /^`(\[?T\d+(?:[,–-] ?T\d+)*\]?)`$/;
const CITATION_AS_CELL = /(?<=\|) *(T\d+(?:[,–-] ?T\d+)*) *(?=\|)/g;
const EMPHASIS = /\*+|\b__?\B|\B__?\b/g;

/** Quotation marks inside code belong to the code. */
export const quotationsIn = (text: string): string[] =>
  [...text.matchAll(QUOTED_OR_CODE)].flatMap(([, plain, curly]) => plain ?? curly ?? []);

/** The report's own words, without their styling: a log that it quotes may have a [T12] or a "no errors" of its own. */
export const ownWords = (text: string): string =>
  text
    .replace(QUOTED_OR_CODE, (span) => CITATION_AS_CODE.exec(span)?.[1] ?? ' ')
    .replace(EMPHASIS, '')
    .replace(CITATION_AS_CELL, ' [$1] ');

export const withoutCitations = (text: string): string => text.replace(BRACKETS, ' ');

/** Each id inside square or round brackets, with a range such as T2-T4 spelt out. */
export function citedIn(text: string): string[] {
  const inside = (ownWords(text).match(BRACKETS) ?? []).join(' ');
  const ids = [...inside.matchAll(/\bT(\d+)(?:\s*[–-]\s*T?(\d+))?\b/g)].flatMap(([, first, last = first]) => {
    const length = Math.min(Math.max(1, Number(last) - Number(first) + 1), 1000);
    return Array.from({ length }, (_, i) => `T${Number(first) + i}`);
  });
  return [...new Set(ids)];
}

type Draft = Omit<ReportPassage, 'cites'> & { indent: number };

function draftsOf(report: string): Draft[] {
  const drafts: Draft[] = [{ text: '', blocks: [], indent: 0 }];
  const lines = report.split(/\r\n?|\n/);
  for (const block of blocksIn(lines, 'literal')) {
    for (const [i, text] of (block.kind === 'row' ? [lines[block.first] ?? ''] : block.content).entries()) {
      const [last, line] = [drafts.at(-1) as Draft, lines[block.first + i] ?? ''];
      if (block.kind === 'fence') last.blocks.push(text);
      // Markdown runs a quotation on into the next line, where a model has gone back to its own words.
      else if (isQuoted(block) && (i === 0 || /^\s*>/.test(line))) {
        const [, quoted = '', citation = ''] =
          /^[\s>]*(.*?)\s*(\[T\d[^\]]*\])?\.?$/.exec(/^\s*>/.test(line) ? line : text) ?? [];
        last.blocks.push(quoted.replace(/^["“`](.*)["”`]$/, '$1'));
        last.text += ` ${citation}`;
      } else if ((i > 0 && !/^\s*\|/.test(line)) || isOnlyCitation(line)) last.text += ` ${line.trim()}`;
      else drafts.push({ text: line.trim(), blocks: [], indent: line.search(/\S/) });
    }
  }
  return drafts;
}

const isOnlyCitation = (line: string): boolean =>
  citedIn(line).length > 0 && /^[^\w|]*((source|from|see)\W*)?$/i.test(withoutCitations(line));

/** An item that cites nothing itself rests on the item that it is indented under. */
export function passagesOf(report: string): ReportPassage[] {
  const above: { indent: number; cites: string[] }[] = [];
  return draftsOf(report).map(({ text, blocks, indent }) => {
    while ((above.at(-1)?.indent ?? -1) >= indent) above.pop();
    const own = citedIn(text);
    const cites = own.length > 0 ? own : (above.at(-1)?.cites ?? []);
    above.push({ indent, cites });
    return { text, blocks, cites };
  });
}

const NOTES = /^ {0,3}(?:#{1,6} *(?:\*\*)?|\*\*)(?:\d+[.)] )?updated notes(?: for the next run)?[:*# ]*$/i;

/** A reply without the notes that end it. `flaw` says why there are none that can be kept. */
type Split = { body: string; notes?: string; flaw?: string };

export function splitNotes(reply: string, most: number): Split {
  const lines = reply.split(/\r\n?|\n/);
  const isFenced = fencedLines(lines);
  const heading = lines.findLastIndex((line, i) => !isFenced[i] && NOTES.test(line));
  if (heading < 0) return { body: reply, flaw: 'The report does not end with its updated notes.' };
  const textOf = (part: string[]): string => part.join('\n').trim();
  const [body, notes] = [textOf(lines.slice(0, heading)), textOf(lines.slice(heading + 1))];
  if (notes === '') return { body, flaw: 'The updated notes are empty. With nothing to keep, say so there.' };
  // Cutting them would lose whatever came last, which is often the cursor.
  if (notes.length > most)
    return { body, flaw: `The updated notes have ${notes.length} characters, and the most is ${most}.` };
  return { body, notes };
}

export const NOTES_HEADING = '## Updated notes';
