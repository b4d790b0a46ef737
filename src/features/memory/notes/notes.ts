// The notes in the memory folder: which files hold them, and where each begins and ends.
import fs from 'node:fs';
import path from 'node:path';
import { isText, MB } from '../../../base/files.ts';
import { closes, fenceOf } from '../../../base/markdown.ts';
import { type FileLine, findSections, splitLines } from '../../../base/shared-file.ts';
import { printable } from '../../../base/text.ts';
import type { Workspace } from '../../../config/workspace.ts';
import { PROPOSALS_FILE } from '../../../core/actions/blocks.ts';
import type { Passage } from '../../../core/actions/ledger.ts';
import { lineSearch } from '../../../core/actions/line-search.ts';
import { isOwnDigest } from '../brain/retention.ts';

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

type Block = { kind: 'applied' | 'heading' | 'item' | 'prose' | 'other'; first: number; end: number };

const depthOf = (text = ''): number => /^ {0,3}(#{1,6})\s/.exec(text)?.[1]?.length ?? 0;
const isItem = (text: string): boolean => /^([-*+]|\d+[.)])\s/.test(text);
const isBlank = (line: FileLine | undefined): boolean => line?.text.trim() === '';

function blocksOf(lines: readonly FileLine[]): Block[] {
  const sections = new Map(findSections(lines).map((section) => [section.start, section]));
  const next = lineSearch(lines);
  function blockAt(i: number, { text, start }: FileLine): [Block['kind'], number] {
    const [section, fence] = [sections.get(start), fenceOf(text)];
    if (section) return [section.intact ? 'applied' : 'other', next(i, (line) => line.start >= section.end)];
    if (fence) return ['other', next(i + 1, (line) => closes(line.text, fence)) + 1];
    if (i === 0 && text === '---') return ['other', next(1, (line) => line.text === '---') + 1];
    if (depthOf(text)) return ['heading', i + 1];
    const end = next(
      i + 1,
      (line) =>
        isBlank(line) ||
        isItem(line.text) ||
        depthOf(line.text) > 0 ||
        sections.has(line.start) ||
        !!fenceOf(line.text),
    );
    const following = lines[next(end, (line) => !isBlank(line))]?.text ?? '';
    const own = lines.slice(i, end).map((line) => line.text);
    // Tables, tags and indented code are no notes, and neither is what leads into more.
    const isPart = /^(\s|[|<])/.test(text) || /^\s/.test(following) || /:$|^[=-]+$/.test(own.at(-1)?.trim() ?? '');
    return [isPart ? 'other' : isItem(text) ? 'item' : 'prose', end];
  }
  const blocks: Block[] = [];
  for (let first = next(0, (line) => !isBlank(line)); first < lines.length; ) {
    const [kind, end] = blockAt(first, lines[first] as FileLine);
    blocks.push({ kind, first, end });
    first = next(end, (line) => !isBlank(line));
  }
  return blocks;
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
