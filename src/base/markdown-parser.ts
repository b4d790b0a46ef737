// Reading Markdown. markdown-it decides what is a fence, a list, a table or a link, and this says where each one is.
import { createRequire } from 'node:module';
import type Library from 'markdown-it';
import type { MarkdownIt, StateBlock, Token } from 'markdown-it';

/** In `literal` Markdown a link, an image, a comment and an entity are the text that they are. */
type Dialect = 'linked' | 'literal';

const DEEPEST_BLOCK = 90;

/** At a hundred levels the library drops the rest of the text, so just short of that a mark is only a word. */
function limitDepth(markdown: MarkdownIt, Parser: typeof Library): MarkdownIt {
  const [paragraph] = new Parser('zero').block.ruler.getRules('');
  markdown.block.ruler.before(
    'blockquote',
    'too_deep',
    (state, line, end, silent) => state.level >= DEEPEST_BLOCK && paragraph?.(state, line, end, silent) === true,
  );
  return markdown;
}

let parsers: Record<Dialect, MarkdownIt> | undefined;

/** It takes longer to load than a gate takes to answer, so that waits for the first text that needs it. */
function parser(dialect: Dialect): MarkdownIt {
  if (parsers) return parsers[dialect];
  const Parser = createRequire(import.meta.url)('markdown-it') as typeof Library;
  const linked = new Parser({ html: true }).disable('html_inline');
  // Of HTML only comments count. Instructions are full of tags such as <example>, with Markdown inside them.
  const [html] = new Parser('zero').enable('html_block').block.ruler.getRules('');
  const comment = (state: StateBlock, line: number, end: number, silent: boolean): boolean =>
    state.src.startsWith('<!--', (state.bMarks[line] ?? 0) + (state.tShift[line] ?? 0)) &&
    html?.(state, line, end, silent) === true;
  linked.block.ruler.at('html_block', comment, { alt: ['paragraph', 'reference', 'blockquote'] });
  linked.normalizeLink = (address) => address;
  const literal = new Parser().disable(['link', 'image', 'autolink', 'reference', 'entity']);
  parsers = { linked: limitDepth(linked, Parser), literal: limitDepth(literal, Parser) };
  return parsers[dialect];
}

const KINDS = {
  bullet_list_open: 'list',
  ordered_list_open: 'list',
  list_item_open: 'item',
  blockquote_open: 'quote',
  table_open: 'table',
  tr_open: 'row',
  heading_open: 'heading',
  paragraph_open: 'paragraph',
  reference_definition: 'reference',
  html_block: 'comment',
  fence: 'fence',
  code_block: 'code',
  hr: 'rule',
} as const;

export type MarkdownBlock = {
  kind: (typeof KINDS)[keyof typeof KINDS];
  /** The index of its first line, and of the line after its last. */
  first: number;
  end: number;
  /** What it holds, without the marks of the blocks around it: a string for each line, or in a row for each cell. */
  content: string[];
  /** Such as `##`, `-`, `1.` or a fence's backticks. */
  mark: string;
  /** The words after a fence's opening mark. */
  info: string;
  parent: MarkdownBlock | undefined;
  children: MarkdownBlock[];
};

/** The library drops a row's cells beyond the header's, and to lose them would be to misread it. */
const cellsAfter = (row: string, width: number): string[] =>
  row
    .replace(/^[\s>]*\|?/, '')
    .split(/(?<!\\)\|/)
    .slice(width)
    .flatMap((cell) => cell.trim() || []);

/** Every block in order, each before those inside it. The lines have no line ends. */
export function blocksIn(lines: readonly string[], dialect: Dialect = 'linked'): MarkdownBlock[] {
  const blocks: MarkdownBlock[] = [];
  const open: [MarkdownBlock, Token][] = [];
  function take(token: Token): void {
    const [parent, opening] = open.at(-1) ?? [];
    const kind = KINDS[token.type as keyof typeof KINDS];
    if (kind) {
      const [first = 0, end = 0] = token.map ?? [];
      const mark = kind === 'item' ? token.info + token.markup : token.markup;
      const content = token.content ? token.content.replace(/\n$/, '').split('\n') : [];
      const block = { kind, first, end, content, mark, info: token.info.trim(), parent, children: [] };
      blocks.push(block);
      parent?.children.push(block);
      if (token.nesting === 1) open.push([block, token]);
    } else if (parent && token.type === 'inline') {
      for (const text of token.content.split('\n')) parent.content.push(text);
    } else if (parent && token.level === opening?.level) {
      parent.end = opening.map?.[1] ?? parent.end;
      if (parent.kind === 'row' && parent.first !== parent.parent?.first)
        parent.content = parent.content.concat(cellsAfter(lines[parent.first] ?? '', parent.content.length));
      open.pop();
    }
  }
  // Kept, the tokens of a large table would fill the memory. Each is complete by the time that the next one comes.
  let last: Token | undefined;
  const push = (token?: Token): void => {
    if (last) take(last);
    last = token;
  };
  const markdown = parser(dialect);
  markdown.block.parse(`${lines.join('\n')}\n`, markdown, {}, Object.assign([], { push }));
  push();
  return blocks;
}

export const fencesIn = (lines: readonly string[]): MarkdownBlock[] =>
  lines.some((line) => /```|~~~/.test(line)) ? blocksIn(lines, 'literal').filter(({ kind }) => kind === 'fence') : [];

/** For each line, whether a code fence holds it. */
export function fencedLines(lines: readonly string[], fences = fencesIn(lines)): boolean[] {
  const isFenced = lines.map(() => false);
  for (const { first, end } of fences) isFenced.fill(true, first, end);
  return isFenced;
}

/** A fence that is never closed runs to the end of whatever it is in. */
export const isClosed = ({ first, end, content }: MarkdownBlock): boolean => end - first === content.length + 2;

/** Whether it has words of its own, which are not code. */
export const isProse = ({ kind }: MarkdownBlock): boolean =>
  ['heading', 'paragraph', 'row', 'reference', 'comment'].includes(kind);

export const isQuoted = ({ parent }: MarkdownBlock): boolean =>
  parent !== undefined && (parent.kind === 'quote' || isQuoted(parent));

/** The text, code and emphasis of a line or a paragraph, in literal Markdown. */
export const inlineTokens = (text: string): Token[] => parser('literal').parseInline(text, {})[0]?.children ?? [];

/** `value` is a code span's code, or a link's address. */
type TextSpan = { value: string; from: number; to: number };

/** Where the parser takes more than the mark that `opening` finds. Its tokens do not say where they were. */
function spansIn(text: string, dialect: Dialect, opening: RegExp, read: (token: Token) => unknown): TextSpan[] {
  const markdown = parser(dialect);
  const state = new markdown.inline.State(text, markdown, {}, []);
  const spans: TextSpan[] = [];
  while (state.pos < text.length) {
    const from = state.pos;
    opening.lastIndex = from;
    const mark = opening.exec(text)?.[0];
    // Looking ahead, the parser gives up a hundred brackets deep, and notes that bracket as running to the end.
    if (mark) delete state.cache[from];
    markdown.inline.skipToken(state);
    const to = state.pos;
    if (!mark || to <= from + mark.length) continue;
    const token = markdown.parseInline(text.slice(from, to), {})[0]?.children?.[0];
    const value = token && read(token);
    if (typeof value === 'string') spans.push({ value, from, to });
  }
  return spans;
}

export const codeSpans = (text: string): TextSpan[] =>
  text.includes('`') ? spansIn(text, 'literal', /`+/y, ({ content }) => content.trim()) : [];

/** Links and images, or the one link that the text defines, as `[name]: docs/a.md` does. */
export function linkSpans(text: string): TextSpan[] {
  if (text.includes(']('))
    return spansIn(text, 'linked', /!?\[/y, (token) => token.attrGet('href') ?? token.attrGet('src'));
  // `[^1]: …` is a footnote, and `[x]: done` only a label.
  if (!/^\s*\[[^^].*\]:/.test(text)) return [];
  const found: { references?: Record<string, { href: string; title: string }> } = {};
  parser('linked').parse(text.trim(), found);
  const value = Object.values(found.references ?? {})[0]?.href ?? '';
  return /[./]/.test(value) ? [{ value, from: 0, to: text.length }] : [];
}

/** The same lines and columns, with blanks for the spans. */
export function blanked(text: string, spans: readonly Omit<TextSpan, 'value'>[]): string {
  const pieces = spans.map(
    ({ from, to }, i) => text.slice(spans[i - 1]?.to ?? 0, from) + text.slice(from, to).replace(/[^\n]/g, ' '),
  );
  return pieces.join('') + text.slice(spans.at(-1)?.to ?? 0);
}

export const withoutCode = (text: string): string => blanked(text, codeSpans(text));

/** A block's text on the same lines, without its comments. */
export function withoutComments(text: string): string {
  if (!text.includes('<!--')) return text;
  let [kept, from] = ['', 0];
  const plain = withoutCode(text);
  for (let start = plain.indexOf('<!--'); start >= 0; start = plain.indexOf('<!--', from)) {
    const close = text.indexOf('-->', start + 4);
    const end = close < 0 ? text.length : close + 3;
    kept += text.slice(from, start) + text.slice(start, end).replace(/[^\n]/g, '');
    from = end;
  }
  return kept + text.slice(from);
}
