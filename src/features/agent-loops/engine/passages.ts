// Reading a report: its passages, what each cites, and what each quotes.
import { closes, type Fence, fenceOf } from '../../../base/markdown.ts';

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
  let [fence, isOpen] = [undefined as Fence | undefined, false];
  for (const line of report.split('\n')) {
    const last = drafts.at(-1) as Draft;
    const [, quoted, citation = ''] = /^\s*>[\s>]*(.*?)\s*(\[T\d[^\]]*\])?\.?$/.exec(line) ?? [];
    if (fence) {
      if (closes(line, fence)) fence = undefined;
      else last.blocks.push(line);
    } else if (fenceOf(line)) [fence, isOpen] = [fenceOf(line), false];
    else if (quoted !== undefined) {
      last.blocks.push(quoted.replace(/^["“`](.*)["”`]$/, '$1'));
      last.text += ` ${citation}`;
    } else if (line.trim() === '') isOpen = false;
    else if ((isOpen && !/^\s*([-*+#|]|\d+[.)])/.test(line)) || isOnlyCitation(line)) last.text += ` ${line.trim()}`;
    else {
      drafts.push({ text: line.trim(), blocks: [], indent: line.search(/\S/) });
      isOpen = !line.startsWith('#');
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
