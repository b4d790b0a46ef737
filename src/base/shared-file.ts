// A Markdown file that people and other programs also write, without our locks. We add whole sections between
// markers, and take out only sections that are still exactly as we wrote them.
import fs from 'node:fs';
import path from 'node:path';
import { iso } from './clock.ts';
import { fault, tryTo, usageError } from './errors.ts';
import { appendDurably, MB, readBytes, replaceFile, statOf, withFile } from './files.ts';
import { fencesIn, isClosed } from './markdown-parser.ts';
import { tighten } from './permissions.ts';
import { sha256 } from './text.ts';

/** One line, with where it lies in the file's bytes, line end included. */
export type FileLine = { number: number; text: string; start: number; end: number };

export type ByteRange = { start: number; end: number };

export type Section = ByteRange & {
  at: number;
  /** Words that its writer chose, to recognise it by. */
  tags: string[];
  /** False once somebody has edited it: it is then theirs. */
  intact: boolean;
};

const BEGIN = /^<!-- loopkeeper (\S+) ([0-9a-f]{8})((?: [\w=.-]+)*) -->$/;
const END = '<!-- /loopkeeper -->';
const REWRITE_ATTEMPTS = 5;
const LARGEST_FILE = 32 * MB;
const MOST_LINES = 1_000_000;

const checksum = (body: string): string => sha256(body).slice(0, 8);

export function splitLines(bytes: Buffer): FileLine[] {
  const lines: FileLine[] = [];
  const afterMark = bytes.subarray(0, 3).toString('utf8') === '\ufeff' ? 3 : 0;
  for (const match of bytes.toString('latin1', afterMark).matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)) {
    const start = afterMark + match.index;
    if (match[0] === '') break;
    const text = bytes.toString('utf8', start, start + (match[1] ?? '').length);
    lines.push({ number: lines.length + 1, text, start, end: start + match[0].length });
  }
  return lines;
}

/** A line costs far more to hold than its bytes do. */
function hasTooManyLines(bytes: Buffer): boolean {
  if (bytes.length <= MOST_LINES) return false;
  const text = bytes.toString('latin1');
  return text.split(/\r\n?|\n/, MOST_LINES + 2).length > MOST_LINES + 1;
}

/** The file's bytes; none when it does not exist. Text in UTF-16 would be ruined by what we append. */
export function readShared(file: string): Buffer {
  const bytes = readBytes(file, LARGEST_FILE) ?? Buffer.alloc(0);
  if (bytes.subarray(0, 4).includes(0)) throw usageError(`${file}:1: this is not UTF-8 text. Save the file as UTF-8.`);
  if (hasTooManyLines(bytes)) throw usageError(`${file} has over ${MOST_LINES} lines, which is the most.`);
  return bytes;
}

/** `body` between the markers by which `findSections` knows it. */
export function markedSection(at: number, tags: readonly string[], body: string): string {
  const inner = `\n${body}\n`;
  return `<!-- loopkeeper ${[iso(at), checksum(inner), ...tags].join(' ')} -->\n${inner}\n${END}`;
}

export function findSections(lines: readonly FileLine[]): Section[] {
  const sections: Section[] = [];
  let open: { first: FileLine; marker: RegExpExecArray } | undefined;
  for (const line of lines) {
    const marker = BEGIN.exec(line.text);
    if (marker) open = { first: line, marker };
    if (line.text !== END || !open) continue;
    const [, at = '', sum, tags = ''] = open.marker;
    const inner = lines.slice(open.first.number, line.number - 1).map(({ text }) => text);
    sections.push({
      start: open.first.start,
      end: line.end,
      at: Date.parse(at),
      tags: tags.split(' ').slice(1),
      intact: checksum(inner.join('\n')) === sum,
    });
    open = undefined;
  }
  return sections;
}

/** One in a list or a quotation ends with that. */
const closerOfOpenFence = (lines: readonly FileLine[]): string | undefined =>
  fencesIn(lines.map(({ text }) => text)).find((fence) => !fence.parent && !isClosed(fence))?.mark;

/**
 * Appends paragraphs in the file's own line ends, first closing a code fence that somebody left open. A file with a
 * reader of its own has that say which.
 */
export function appendShared(file: string, title: string, paragraphs: string, closerOf = closerOfOpenFence): void {
  const bytes = readShared(file);
  const lines = splitLines(bytes);
  const closer = closerOf(lines);
  const unfinished = lines.length > 0 && !/[\r\n]/.test(bytes.toString('latin1', bytes.length - 1));
  const lead = lines.length === 0 ? `# ${title}\n` : `${unfinished ? '\n' : ''}${closer ? `${closer}\n` : ''}`;
  const text = `${lead}\n${paragraphs}\n`;
  const stats = statOf(file);
  // No umask lets everybody write, so such a file was opened to other users on purpose.
  if (stats && !(stats.mode & 0o002)) tighten(file, stats, fs.statSync(path.dirname(file)));
  appendDurably(file, bytes.includes('\r\n') ? text.replaceAll('\n', '\r\n') : text);
}

/**
 * Takes out the ranges that `choose` picks, each with the blank line that set it off, and says how many. Every other
 * byte stays. What somebody appends meanwhile is kept, and after any other change it starts again from what they left.
 */
export function removeRanges(file: string, backup: string, choose: (lines: FileLine[]) => ByteRange[]): number {
  finishSwaps(path.dirname(file));
  for (let attempt = 0; attempt < REWRITE_ATTEMPTS; attempt += 1) {
    const before = readShared(file);
    const lines = splitLines(before);
    const ranges = choose(lines);
    if (ranges.length === 0) return 0;
    const starts = new Set(ranges.map(({ start }) => start));
    const marked = new Uint8Array(before.length);
    for (const { start, end } of ranges) marked.fill(1, start, end);
    const goes = ({ start, end, text }: FileLine): boolean => marked[start] === 1 || (text === '' && starts.has(end));
    const after = Buffer.concat([
      before.subarray(0, lines[0]?.start),
      ...lines.filter((line) => !goes(line)).map(({ start, end }) => before.subarray(start, end)),
    ]);
    replaceFile(backup, before, { mode: 0o600 });
    if (swap(file, before, after, 'or-longer')) return ranges.length;
  }
  throw fault(`${file} keeps changing, so it was left as it is.`);
}

// Rewriting a file to which others append without our locks.

/** A second name for a file that is being replaced, which says how many of its bytes the new one has dealt with. */
const OUTGOING = /^\.(.+)\.(\d+)\.outgoing\.tmp$/;

const outgoingName = (file: string, length: number): string =>
  path.join(path.dirname(file), `.${path.basename(file)}.${length}.outgoing.tmp`);

/**
 * Replaces `before` with `after`, unless somebody has changed the file; then it gives false. With `or-longer`, an
 * append is no such change and follows `after`, so a busy writer cannot put the rewrite off for ever.
 */
export function swap(given: string, before: Buffer, after: Buffer, match: 'exact' | 'or-longer' = 'exact'): boolean {
  const file = fs.realpathSync(given);
  finishSwaps(path.dirname(file));
  let taken = before.length;

  function isReady(copy: string): boolean {
    const now = readBytes(file);
    if (!now?.subarray(0, match === 'exact' ? undefined : taken).equals(before)) return false;
    if (now.length > taken) fs.appendFileSync(copy, now.subarray(taken));
    taken = now.length;
    // If we die just after the rename, this name is all that keeps a late append. Some file systems have no hard
    // links, and the swap is then as safe as it can be there.
    tryTo(() => fs.linkSync(file, outgoingName(file, taken)));
    return true;
  }

  return withFile(file, 'r', (old) => {
    if (!replaceFile(file, after, { onlyIf: isReady })) return false;
    // An append can still land on the old file between that check and the rename.
    const late = fs.readFileSync(old).subarray(taken);
    if (late.length > 0) appendDurably(file, late);
    else if (taken > before.length) withFile(file, 'r', fs.fsyncSync);
    fs.rmSync(outgoingName(file, taken), { force: true });
    return true;
  });
}

/** Carries over the late appends of each swap in a folder that was cut short. Call this under the write lock. */
function finishSwaps(folder: string): void {
  for (const name of fs.existsSync(folder) ? fs.readdirSync(folder) : []) {
    const [, original, taken] = OUTGOING.exec(name) ?? [];
    if (!original) continue;
    const [outgoing, file] = [path.join(folder, name), path.join(folder, original)];
    const late = readBytes(outgoing)?.subarray(Number(taken));
    if (late && readBytes(file)?.includes(late) === false) appendDurably(file, late);
    fs.rmSync(outgoing, { force: true });
  }
}
