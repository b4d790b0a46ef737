// The machine-readable blocks of feedback-proposals.md.

import path from 'node:path';
import { iso, readTime, type Zone } from '../../base/clock.ts';
import { messageOf } from '../../base/errors.ts';
import { MB } from '../../base/files.ts';
import { lineOfJsonError } from '../../base/line-numbers.ts';
import { closes, fenceOf, inertJson } from '../../base/markdown.ts';
import { appendShared, type ByteRange, type FileLine, readShared, splitLines } from '../../base/shared-file.ts';
import { isRecord, nestsDeeperThan, oneLine, scalarText } from '../../base/text.ts';
import type { Workspace } from '../../config/workspace.ts';
import { requireMemory } from '../workspace/memory-folder.ts';
import { lineSearch } from './line-search.ts';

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

export const proposalsFile = ({ memory }: Workspace): string => path.join(memory, PROPOSALS_FILE);

export const readProposalsFile = (workspace: Workspace): FileLine[] => splitLines(readShared(proposalsFile(workspace)));

export function appendToProposalsFile(workspace: Workspace, ...paragraphs: string[]): void {
  requireMemory(workspace);
  appendShared(proposalsFile(workspace), 'Feedback and proposals', ...paragraphs);
}

export function renderBlock(at: number, source: string, applies: readonly object[]): string {
  const entries = applies.map((entry) => `  ${inertJson(entry)}`).join(',\n');
  return `${HEADING}\n\n\`\`\`json\n{"ts": "${iso(at)}", "source": ${inertJson(source)}, "applies": [\n${entries}]}\n\`\`\``;
}

const isHeading = ({ text }: FileLine): boolean =>
  /^ {0,3}#{2,4}\s+Proposals\s+\(machine[- ]readable\)[\s:#]*$/i.test(text);
const isAnyHeading = ({ text }: FileLine): boolean => /^ {0,3}#{1,6}\s/.test(text);

/** Every block in the file, in order. One that is broken is reported, and hides none of the others. */
export function findBlocks(lines: readonly FileLine[], zone: Zone): { blocks: Block[]; broken: Broken[] } {
  const blocks: Block[] = [];
  const broken: Broken[] = [];
  const next = lineSearch(lines);

  /** A heading inside a code fence is somebody's quotation. Gives the index after the fence. */
  function skipQuotation(i: number, opener: FileLine): number {
    const fence = fenceOf(opener.text);
    if (!fence) return i + 1;
    const end = next(i + 1, ({ text }) => closes(text, fence));
    const inside = lines.slice(i, end);
    // With an equal fence, it is as likely that the quotation was never closed.
    const mayBeUnclosed = fence.mark === '```' || end === lines.length;
    for (const { number } of mayBeUnclosed ? inside.filter(isHeading) : []) {
      broken.push({ line: number, cause: `this block is inside the code fence that line ${opener.number} opens` });
    }
    if (fence.info === 'json' && inside.some(({ text }) => /"applies"\s*:/.test(text))) {
      broken.push({ line: opener.number, cause: `this block has no "${HEADING}" heading of its own` });
    }
    return end + 1;
  }

  /** Gives the index at which to go on. */
  function takeBlock(i: number, heading: FileLine): number {
    const start = next(i + 1, (line) => fenceOf(line.text) !== undefined || isAnyHeading(line));
    const opener = lines[start];
    const fence = opener && fenceOf(opener.text);
    if (!opener || !fence) {
      broken.push({ line: heading.number, cause: 'no ```json fence follows this heading' });
      return start;
    }
    // No line of JSON starts with #, so a heading means that the fence was left open.
    const end = next(start + 1, (line) => closes(line.text, fence) || isAnyHeading(line));
    const closer = lines[end];
    if (!closer || isAnyHeading(closer)) {
      broken.push({ line: opener.number, cause: 'this fence is never closed' });
      return end;
    }
    const body = readBody(lines.slice(start + 1, end), opener.number + 1, zone);
    const ranges = [heading, { start: opener.start, end: closer.end }];
    if ('cause' in body) broken.push(body);
    else blocks.push({ line: heading.number, ...body, ranges });
    return end + 1;
  }

  for (let i = 0; i < lines.length; ) {
    const line = lines[i] as FileLine;
    i = isHeading(line) ? takeBlock(i, line) : skipQuotation(i, line);
  }
  return { blocks, broken };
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
