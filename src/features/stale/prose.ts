// The lines of a Markdown file that speak to its reader: not its front matter, code blocks or comments.
import { closes, type Fence, fenceOf } from '../../base/markdown.ts';

/** A longer line is data. Only its start is looked at, which also bounds the time that a pattern can take. */
const LONGEST_LINE = 4000;

const CODE_SPAN = /(`+)([^`]+?)\1(?!`)/g;

/** `headings` are those that the line is under, the nearest last. A heading is under itself. */
export type ProseLine = { line: number; text: string; headings: string[]; isHeading: boolean; ignored: boolean };

export const instructionFrontMatter = (source: string): string =>
  /^---\n(?:[\w#-].*\n(?:.*\n)*?)---(?:\n|$)/.exec(source)?.[0] ?? '';

const blanks = (text: string): string => ' '.repeat(text.length);

/** The same columns, with blanks where code was. */
export const withoutCode = (text: string): string => text.replace(CODE_SPAN, blanks);

export const codeSpans = (text: string): { code: string; from: number; to: number }[] =>
  [...text.matchAll(CODE_SPAN)].map(({ 0: all, 2: code = '', index }) => ({
    code: code.trim(),
    from: index,
    to: index + all.length,
  }));

/** Whether a line runs on from the one before it, as a wrapped sentence does. */
export const runsOn = (first: ProseLine, second: ProseLine): boolean =>
  second.line === first.line + 1 &&
  !first.isHeading &&
  !second.isHeading &&
  !/^[\s>]*(\||([-*+]|\d+[.)])\s)/.test(second.text);

/** A line without its comments, and whether the last of them runs on. */
function uncommented(line: string, inComment: boolean): [text: string, inComment: boolean] {
  const close = inComment ? line.indexOf('-->') : -3;
  if (close === -1) return ['', true];
  const text = line.slice(close + 3);
  const open = withoutCode(text).indexOf('<!--');
  if (open < 0) return [text, false];
  const [rest, stillOpen] = uncommented(text.slice(open + 4), true);
  return [text.slice(0, open) + rest, stillOpen];
}

export function proseOf(source: string): ProseLine[] {
  const prose: ProseLine[] = [];
  const first = instructionFrontMatter(source).split('\n').length - 1;
  const outline: string[] = [];
  let fence: Fence | undefined;
  let [inComment, inList, mayBeCode] = [false, false, true];
  for (const [i, whole] of source.split('\n').entries()) {
    const raw = whole.slice(0, LONGEST_LINE);
    // A fence may open inside a quotation or on a list item's own line.
    const unquoted = raw.replace(/^[\s>]*(?:(?:[-*+]|\d+[.)]) +)?/, '');
    const wasFenced = fence !== undefined;
    if (!inComment && i >= first) fence = fence ? (closes(unquoted, fence) ? undefined : fence) : fenceOf(unquoted);
    const isIndentedCode: boolean = mayBeCode && !inList && !inComment && /^( {4}|\t)/.test(raw);
    mayBeCode = isIndentedCode || raw.trim() === '' || raw.startsWith('#');
    if (i < first || fence || wasFenced || isIndentedCode) continue;

    let text: string;
    [text, inComment] = uncommented(raw, inComment);
    if (text.trim() === '') continue;
    inList = /^\s*([-*+]|\d+[.)])\s/.test(text) || (inList && /^\s/.test(text));
    const level = /^ {0,3}(#{1,6})\s/.exec(text)?.[1]?.length;
    if (level) {
      outline.length = level - 1;
      outline.push(text);
    }
    const ignored = /<!--\s*stale:\s*ignore\s*-->/.test(raw);
    prose.push({ line: i + 1, text, headings: outline.filter(Boolean), isHeading: level !== undefined, ignored });
  }
  return prose;
}
