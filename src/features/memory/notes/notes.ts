// The notes in the memory folder: which files hold them, and where each begins and ends.
import fs from 'node:fs';
import path from 'node:path';
import { isText, MB } from '../../../base/files.ts';
import { blocksIn, type MarkdownBlock } from '../../../base/markdown-parser.ts';
import { type ByteRange, type FileLine, findSections, splitLines } from '../../../base/shared-file.ts';
import { printable } from '../../../base/text.ts';
import type { Workspace } from '../../../config/workspace.ts';
import { PROPOSALS_FILE } from '../../../core/actions/blocks.ts';
import { isOwnDigest } from '../brain/retention.ts';
import type { Passage } from './merge-entry.ts';

const LARGEST_FILE = MB;

/** Under what a terminal shows of one line. */
const LONGEST_PASSAGE = 3500;

/** `body` is what it says, without markers, and `heading` the one that it stands under. */
export type Note = Passage & { start: number; end: number; body: string; heading: string };

type NoteFile = { bytes: Buffer; modifiedAt: number };

/** A name has no slash, so it cannot lead out of the folder. Daily memory, digests and proposals are records. */
export function isNoteFile(name: string): boolean {
  const lower = name.toLowerCase();
  return (
    /^[\p{L}\p{N}_][\p{L}\p{M}\p{N} ._()+,&'@-]{0,150}\.md$/iu.test(name) &&
    !/^\d{4}-\d\d-\d\d| {2}/.test(name) &&
    lower !== PROPOSALS_FILE &&
    !isOwnDigest(lower)
  );
}

/** Undefined unless it is a plain UTF-8 file of notes. A symbolic link could lead anywhere. */
export function readNoteFile({ memory }: Workspace, name: string): NoteFile | undefined {
  const file = path.join(memory, name);
  const stats = isNoteFile(name) ? fs.lstatSync(file, { throwIfNoEntry: false }) : undefined;
  if (!stats?.isFile() || stats.size > LARGEST_FILE) return undefined;
  const bytes = fs.readFileSync(file);
  return isText(bytes) ? { bytes, modifiedAt: stats.mtimeMs } : undefined;
}

/** Whether all of a text can be shown to the operator and kept in a ledger as it is. */
export const isShowable = ({ redact }: Workspace, text: string): boolean =>
  text.length <= LONGEST_PASSAGE && printable(text) === text.replace(/\r\n?/g, '\n') && redact(text) === text;

type Block = { kind: 'applied' | 'heading' | 'note' | 'other'; first: number; end: number };

const depthOf = (text = ''): number => /^ {0,3}(#{1,6})\s/.exec(text)?.[1]?.length ?? 0;
const isBlank = (line: FileLine | undefined): boolean => line?.text.trim() === '';

/** Our sections, and front matter, are one comment each to the parser, so that what they hold is not taken apart. */
function outlineOf(lines: readonly FileLine[], sections: readonly ByteRange[]): MarkdownBlock[] {
  const matter =
    lines[0]?.text === '---' ? (lines.find(({ text }, i) => i > 0 && text === '---') ?? lines.at(-1)) : undefined;
  const wholes = new Map(sections.map(({ start, end }) => [start, end]));
  if (matter) wholes.set(lines[0]?.start ?? 0, matter.end);
  let until = 0;
  const texts = lines.map(({ text, start, end }) => {
    if (start < until) return end === until ? '-->' : '';
    until = wholes.get(start) ?? 0;
    return until ? '<!--' : text;
  });
  return blocksIn(texts).flatMap((block) => (block.parent ? [] : block.kind === 'list' ? block.children : block));
}

const holdsOnlyWords = ({ kind, children }: MarkdownBlock): boolean =>
  kind === 'paragraph' || (children.length > 0 && children.every(holdsOnlyWords));

function blocksOf(lines: readonly FileLine[]): Block[] {
  const sections = findSections(lines);
  const applied = new Set(sections.filter(({ intact }) => intact).map(({ start }) => start));
  return outlineOf(lines, sections).map((block, i, all) => {
    const { first } = block;
    const texts = lines.slice(first, block.end).map(({ text }) => text);
    const own = texts.slice(0, texts.findLastIndex((text) => text.trim()) + 1);
    const end = first + own.length;
    if (applied.has(lines[first]?.start ?? -1)) return { kind: 'applied', first, end };
    if (depthOf(own[0])) return { kind: 'heading', first, end };
    const following = lines[all[i + 1]?.first ?? -1]?.text ?? '';
    // Tables, tags and code are no notes, and neither is what leads into more.
    const isPart = /^[\s|<]/.test(own[0] ?? '') || /^\s/.test(following) || /:\s*$/.test(own.at(-1) ?? '');
    const isNote = !isPart && holdsOnlyWords(block) && own.every((text) => text.trim());
    return { kind: isNote ? 'note' : 'other', first, end };
  });
}

/** A note is an applied note, a list item or a paragraph. It takes along a heading that has nothing else under it. */
export function notesIn(bytes: Buffer): Note[] {
  const lines = splitLines(bytes);
  const blocks = blocksOf(lines);
  const depth = (block: Block | undefined): number =>
    block?.kind === 'heading' ? depthOf(lines[block.first]?.text) : 0;
  let heading = '';
  return blocks.flatMap(({ kind, first, end }, i): Note[] => {
    const own = lines.slice(first, end).map(({ text }) => text);
    if (kind === 'heading') heading = own.join('');
    if (kind === 'heading' || kind === 'other') return [];
    const [before, after] = [blocks[i - 1], blocks[i + 1]];
    const isAlone =
      kind !== 'applied' && depth(before) > 1 && (!after || (depth(after) > 0 && depth(after) <= depth(before)));
    const from = isAlone && before ? before.first : first;
    // The blank line after it goes too, unless that also ends a list.
    const to = isBlank(lines[end]) && (from === 0 || isBlank(lines[from - 1])) ? end : end - 1;
    const [start, stop] = [lines[from]?.start ?? 0, lines[to]?.end ?? 0];
    const place = { line: from + 1, start, end: stop, text: bytes.toString('utf8', start, stop) };
    if (kind !== 'applied') return [{ ...place, heading, body: own.join('\n').replace(/^([-*+]|\d+[.)])\s+/, '') }];
    const name = own.find(depthOf)?.replace(/ \([\d-]{10}\)$/, '') ?? '';
    return [{ ...place, heading: name, body: own.flatMap((text) => /^> ?(.*)/.exec(text)?.[1] ?? []).join('\n') }];
  });
}
