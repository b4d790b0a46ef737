// The machine-readable blocks of feedback-proposals.md.

import path from 'node:path';
import { iso, readTime, type Zone } from '../../base/clock.ts';
import { messageOf } from '../../base/errors.ts';
import { MB } from '../../base/files.ts';
import { inertJson } from '../../base/markdown.ts';
import { fencedLines, fencesIn, isClosed, type MarkdownBlock } from '../../base/markdown-parser.ts';
import { appendShared, type ByteRange, type FileLine, readShared, splitLines } from '../../base/shared-file.ts';
import { isRecord, lineOfJsonError, nestsDeeperThan, oneLine, scalarText } from '../../base/text.ts';
import type { Workspace } from '../../config/workspace.ts';
import { requireMemory } from '../workspace/memory.ts';

export const PROPOSALS_FILE = 'feedback-proposals.md';

const HEADING = '### Proposals (machine-readable)';
const LARGEST_BLOCK = MB;
const DEEPEST_NESTING = 50;
const MOST_ENTRIES = 2000;

export type Block = {
  line: number;
  /** As written, since ids are made from it. */
  ts: string | undefined;
  at: number | undefined;
  source: unknown;
  applies: unknown[];
  /** The heading and the fence. Whatever a person wrote between them is not part of the block. */
  ranges: ByteRange[];
};

type Broken = { line: number; cause: string };

/** `closer` is the line that would close a fence which is open at the end, and so would hide the next block. */
type Found = { blocks: Block[]; broken: Broken[]; closer?: string };

/** A fence counts however it is indented, and outlasts its list item, since people paste into one without indenting. */
const BEFORE_FENCE = /^[-*+\d.)\s]*\s(?=```|~~~)/;

export const proposalsFile = ({ memory }: Workspace): string => path.join(memory, PROPOSALS_FILE);

export const readProposalsFile = (workspace: Workspace): FileLine[] => splitLines(readShared(proposalsFile(workspace)));

export function appendToProposalsFile(workspace: Workspace, ...paragraphs: string[]): void {
  requireMemory(workspace);
  const closerOf = (lines: readonly FileLine[]): string | undefined =>
    findBlocks(lines, workspace.config.timezone).closer;
  appendShared(proposalsFile(workspace), 'Feedback and proposals', paragraphs.join('\n\n'), closerOf);
}

export function renderBlock(at: number, source: string, applies: readonly object[]): string {
  const entries = applies.map((entry) => `  ${inertJson(entry)}`).join(',\n');
  return `${HEADING}\n\n\`\`\`json\n{"ts": "${iso(at)}", "source": ${inertJson(source)}, "applies": [\n${entries}]}\n\`\`\``;
}

const isHeading = (text: string): boolean => /^ {0,3}#{2,4}\s+Proposals\s+\(machine[- ]readable\)[\s:#]*$/i.test(text);
const isAnyHeading = (text: string): boolean => /^ {0,3}#{1,6}\s/.test(text);

/** Every block in the file, in order. Each is parsed apart, so one that is broken is reported and hides no other. */
export function findBlocks(lines: readonly FileLine[], zone: Zone): Found {
  const blocks: Block[] = [];
  const broken: Broken[] = [];
  const texts = lines.map(({ text }) => text.replace(BEFORE_FENCE, ''));
  let closer: string | undefined;
  function noteIfOpen(fence: MarkdownBlock, from: number): void {
    if (fence.parent || isClosed(fence) || from + fence.end < lines.length) return;
    closer = ' '.repeat(BEFORE_FENCE.exec(lines[from + fence.first]?.text ?? '')?.[0].length ?? 0) + fence.mark;
  }

  function next(from: number, test: (text: string) => boolean): number {
    let i = from;
    while (i < texts.length && !test(texts[i] ?? '')) i += 1;
    return Math.min(i, texts.length);
  }

  /** A heading inside a code fence is somebody's quotation. Gives the index of the first that is not. */
  function skipProse(from: number, reach = 0): number {
    const part = texts.slice(from, next(from + reach, isHeading) + 1);
    const fences = fencesIn(part);
    const isQuoted = fencedLines(part, fences);
    const found = part.findIndex((text, i) => !isQuoted[i] && isHeading(text));
    if (found < 0 && from + part.length < texts.length) return skipProse(from, 2 * part.length);
    const stop = found < 0 ? part.length : found;
    for (const fence of fences.filter(({ first }) => first < stop)) {
      const inside = lines.slice(from + fence.first, from + fence.end);
      const line = from + fence.first + 1;
      noteIfOpen(fence, from);
      // With an equal fence, it is as likely that the quotation was never closed.
      const mayBeUnclosed = fence.mark === '```' || !isClosed(fence);
      for (const { number } of mayBeUnclosed ? inside.filter(({ text }) => isHeading(text)) : [])
        broken.push({ line: number, cause: `this block is inside the code fence that line ${line} opens` });
      if (fence.info === 'json' && inside.some(({ text }) => /^(?!\s*>).*"applies"\s*:/.test(text)))
        broken.push({ line, cause: `this block has no "${HEADING}" heading of its own` });
    }
    return from + stop;
  }

  /** Gives the index at which to go on. */
  function takeBlock(heading: FileLine): number {
    // No line of JSON starts with #, so a heading means that the fence was left open.
    const own = lines.slice(heading.number, next(heading.number, isAnyHeading));
    const fence = fencesIn(texts.slice(heading.number, heading.number + own.length)).find(({ parent }) => !parent);
    const [opener, last] = fence ? [own[fence.first], own[fence.end - 1]] : [];
    if (!fence || !opener || !last || !isClosed(fence)) {
      if (fence) noteIfOpen(fence, heading.number);
      const cause = opener ? 'this fence is never closed' : 'no ```json fence follows this heading';
      broken.push({ line: (opener ?? heading).number, cause });
      return heading.number + own.length;
    }
    const body = readBody(lines.slice(opener.number, last.number - 1), opener.number + 1, zone);
    const ranges = [heading, { start: opener.start, end: last.end }];
    if ('cause' in body) broken.push(body);
    else blocks.push({ line: heading.number, ...body, ranges });
    return last.number;
  }

  for (let i = skipProse(0); i < lines.length; ) i = skipProse(takeBlock(lines[i] as FileLine));
  return { blocks, broken, closer };
}

function readBody(lines: readonly FileLine[], line: number, zone: Zone): Omit<Block, 'line' | 'ranges'> | Broken {
  const text = lines.map((each) => each.text).join('\n');
  if (text.length > LARGEST_BLOCK) return { line, cause: `this block is over ${LARGEST_BLOCK / MB} MB` };
  let data: unknown;
  try {
    data = JSON.parse(text);
  } catch (error) {
    const cause = `this block is not valid JSON (${oneLine(messageOf(error), 120)})`;
    return { line: line + (lineOfJsonError(text, error) ?? 1) - 1, cause };
  }
  if (!isRecord(data) || !Array.isArray(data.applies)) return { line, cause: 'this block has no "applies" list' };
  if (data.applies.length > MOST_ENTRIES) return { line, cause: `this block has over ${MOST_ENTRIES} entries` };
  if (nestsDeeperThan(data, DEEPEST_NESTING)) return { line, cause: `this block nests over ${DEEPEST_NESTING} deep` };
  const ts = data.ts === undefined || data.ts === null ? undefined : (scalarText(data.ts) ?? JSON.stringify(data.ts));
  const at = ts === undefined ? undefined : readTime(ts, zone);
  if (ts !== undefined && at === undefined) {
    return { line, cause: `this block's ts must be an ISO 8601 time, not "${oneLine(ts, 40)}"` };
  }
  return { ts, at, source: data.source, applies: data.applies };
}
