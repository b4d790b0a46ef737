// The files that an agent loads at every start: its instructions, and all that they import.
import fs from 'node:fs';
import path from 'node:path';
import { messageOf, usageError } from '../../base/errors.ts';
import { MB, readText, resolvePath } from '../../base/files.ts';
import { blocksIn, isProse, type MarkdownBlock, withoutComments } from '../../base/markdown-parser.ts';
import type { Env } from '../../base/secrets/env-file.ts';
import { hasKnownExtension, importsIn, isPlaceholder } from './citations.ts';
import { statIfPresent } from './project.ts';

const MOST_HOPS = 4;
const LARGEST_READ = MB;
const MOST_FILES = 1000;

const PROSE = /(\.(md|mdx|mdc|markdown|txt)|\/[^./]+)$/i;

/** `source` is empty for a file that is data, or too large to read. It is paid for all the same. */
export type Loaded = { file: string; bytes: number; source: string; prose: ProseLine[] };

export type InstructionImport = { file: string; line: number; target: string };

/** What one agent loads. An import is `circular` when it leads back to a file that led to it, which does no harm. */
export type Bundle = {
  files: Loaded[];
  broken: (InstructionImport & { cause: string })[];
  circular: InstructionImport[];
};

export function read(file: string): Loaded {
  const bytes = statIfPresent(file)?.size ?? 0;
  const source = PROSE.test(file) && bytes <= LARGEST_READ ? (readText(file) ?? '') : '';
  return { file, bytes, source, prose: proseOf(source) };
}

/** A rule with `paths` in its front matter is loaded only for those paths. */
function standingRules(root: string): string[] {
  const folder = path.join(root, '.claude', 'rules');
  if (!statIfPresent(folder)?.isDirectory()) return [];
  const isRule = (file: string) => file.endsWith('.md') && statIfPresent(file)?.isFile();
  return fs
    .readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .sort()
    .map((name) => path.join(folder, name))
    .filter((file) => isRule(file) && !/^paths:/m.test(instructionFrontMatter(read(file).source)));
}

/** The files that each kind of agent starts from in a folder. */
export function entryPoints(root: string): string[][] {
  const here = (...names: string[]): string[] =>
    names.map((name) => path.join(root, name)).filter((file) => statIfPresent(file)?.isFile());
  return [
    [...here('CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md'), ...standingRules(root)],
    here('AGENTS.md'),
  ].filter((files) => files.length > 0);
}

/** `@types/node`, `@octocat` and `@/lib/db.ts` are no imports unless there is such a file. */
const isMeantAsImport = (target: string): boolean =>
  !isPlaceholder(target) &&
  (/^(\.\.?|~)\/./.test(target) || (target.startsWith('/') ? /\.md$/i.test(target) : hasKnownExtension(target)));

/** Breadth first, so that a file counts at its shortest distance, and once. */
export function loadBundle(entries: readonly string[], env: Env): Bundle {
  const bundle: Bundle = { files: [], broken: [], circular: [] };
  const queue: { loaded: Loaded; chain: string[] }[] = [];
  const seen = new Set<string>();
  const add = (file: string, chain: readonly string[]): void => {
    const real = fs.realpathSync(file);
    if (!seen.has(real)) queue.push({ loaded: read(file), chain: [...chain, real] });
    seen.add(real);
  };

  function follow(from: InstructionImport, chain: readonly string[]): string | undefined {
    // Links are followed first, so an import in a linked file starts from where that file really is.
    const file = resolvePath(from.target, path.dirname(chain.at(-1) ?? ''), env);
    const stats = statIfPresent(file);
    if (!stats?.isFile()) return !stats && isMeantAsImport(from.target) ? 'does not exist' : undefined;
    const real = fs.realpathSync(file);
    if (chain.includes(real)) bundle.circular.push(from);
    if (!seen.has(real) && chain.length > MOST_HOPS)
      return `is more than ${MOST_HOPS} imports deep, so it is never loaded`;
    try {
      add(file, chain);
      return undefined;
    } catch (error) {
      return `cannot be read (${messageOf(error)})`;
    }
  }

  for (const file of entries) add(file, []);
  for (const { loaded, chain } of queue) {
    if (bundle.files.push(loaded) > MOST_FILES)
      throw usageError(`${entries[0]} imports over ${MOST_FILES} files, which is more than can be checked.`);
    for (const { line, text, ignored } of loaded.prose) {
      for (const target of importsIn(text)) {
        const from = { file: loaded.file, line, target };
        const cause = follow(from, chain);
        if (cause && !ignored) bundle.broken.push({ ...from, cause });
      }
    }
  }
  return bundle;
}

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

/** The lines of a Markdown file that speak to its reader: not its front matter, code blocks or comments. */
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
