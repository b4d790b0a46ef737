// The lines of a Markdown file that speak to its reader: not its front matter, code blocks or comments.
import { blocksIn, isProse, type MarkdownBlock, withoutComments } from '../../base/markdown-parser.ts';

/** A longer line is data. Only its start is looked at, which also bounds the time that a pattern can take. */
const LONGEST_LINE = 4000;

export type ProseLine = {
  line: number;
  text: string;
  /** Those that the line is under, the nearest last. A heading is under itself. */
  headings: string[];
  isHeading: boolean;
  /** It opens a list item, or is a row of a table. */
  isEntry: boolean;
  /** It runs on from the line before it, as a wrapped sentence does. */
  runsOn: boolean;
  ignored: boolean;
};

export const instructionFrontMatter = (source: string): string =>
  /^---\n(?:[\w#-].*\n(?:.*\n)*?)---(?:\n|$)/.exec(source)?.[0] ?? '';

const levelOf = ({ mark }: MarkdownBlock): number => (mark === '-' ? 2 : mark.length);

export function proseOf(source: string): ProseLine[] {
  const matter = instructionFrontMatter(source).split('\n').length - 1;
  const lines = source.split('\n').fill('', 0, matter);
  const outline: string[] = [];
  return blocksIn(lines)
    .filter(isProse)
    .flatMap((block) => {
      const { kind, first, end, parent } = block;
      const isHeading = kind === 'heading';
      const opensItem = parent?.kind === 'item' && parent.first === first;
      const own = lines
        .slice(first, isHeading ? first + block.content.length : end)
        .map((line) => line.slice(0, LONGEST_LINE));
      const texts = withoutComments(own.join('\n')).split('\n');
      if (isHeading) {
        outline.length = levelOf(block) - 1;
        outline.push(texts[0] ?? '');
      }
      const headings = outline.filter(Boolean);
      return texts.flatMap((text, i) => {
        // Rows with no line of dashes make no table, and an agent reads them as one all the same.
        const isEntry = kind === 'row' || (opensItem && i === 0) || /^\s*\|/.test(text);
        const runsOn = !isEntry && Boolean(texts[i - 1]?.trim());
        const ignored = /<!--\s*stale:\s*ignore\s*-->/.test(own[i] ?? '');
        return text.trim() ? { line: first + i + 1, text, headings, isHeading, isEntry, runsOn, ignored } : [];
      });
    });
}
