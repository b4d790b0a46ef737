import fs from 'node:fs';
import { iso } from '../base/clock.ts';
import { fault, messageOf, type Result } from '../base/errors.ts';
import { appendDurably, keepAsPrivateAs, MB, sizeOf, withFile } from '../base/files.ts';
import { isRecord, scalarText, sha256, tryJson } from '../base/text.ts';
import { layoutOf, linesOf, NEWLINE, readBlocks, readSpan, wholeLength } from './file.ts';

const FORMAT_VERSION = 1;
export const NO_PREVIOUS = '0'.repeat(64);

/** In characters. */
const LONGEST_LINE = 16 * MB;
const TOO_LONG = `has over ${LONGEST_LINE / MB} MB`;

/** An event as the ledger holds it. */
export type Line<E = { type: string }> = E & { v: number; seq: number; ts: string; prev: string };

/** How far a ledger has been read: its length in bytes and lines, and its last line. */
export type Head = { offset: number; lines: number; seq: number; text: string };

export const START: Head = { offset: 0, lines: 0, seq: 0, text: '' };

/** The whole lines from `offset` on, without their newlines, a few megabytes at a time. */
export function* readLines(file: string, offset: number): Generator<Buffer[]> {
  for (const block of readBlocks(file, offset)) yield linesOf(block);
}

export const isNewerFormat = (line: unknown): boolean =>
  isRecord(line) && typeof line.v === 'number' && line.v > FORMAT_VERSION;

/** A `problem` follows the words "this line". */
export function parseLine(text: string): Result<Line> {
  if (text.length > LONGEST_LINE) return { problem: TOO_LONG };
  const line = tryJson(text);
  if (!isRecord(line)) return { problem: 'is not a JSON object' };
  if (isNewerFormat(line)) return { problem: `is in format ${line.v}, which needs a newer loopkeeper` };
  const whole =
    line.v === FORMAT_VERSION &&
    Number.isInteger(line.seq) &&
    typeof line.type === 'string' &&
    typeof line.prev === 'string' &&
    !Number.isNaN(Date.parse(scalarText(line.ts) ?? ''));
  return whole ? { value: line as Line } : { problem: 'lacks a valid v, seq, ts, type or prev' };
}

/** Reads the lines that follow `head`, and gives the head after them. */
export function advance(file: string, head: Head, batch: Buffer[], visit: (line: Line) => void): Head {
  let { offset, lines, seq, text } = head;
  for (const bytes of batch) {
    text = bytes.toString('utf8');
    lines += 1;
    const { value: line, problem } = parseLine(text);
    if (!line) throw damaged(file, lines, problem);
    visit(line);
    offset += bytes.length + 1;
    seq = line.seq;
  }
  return { offset, lines, seq, text };
}

export function damaged(file: string, line: number | 'last', cause: string): Error {
  return fault(
    `${file}:${line}: this line ${cause}. What needs this ledger has stopped; restore the line, or see "loopkeeper repair --dry-run".`,
  );
}

/** Whether the file still has `head` where it was, however much has been added since. */
export function stillHolds(file: string, head: Head): boolean {
  if (head.offset === 0) return true;
  const expected = Buffer.from(`${head.text}\n`);
  return readSpan(file, Math.max(0, head.offset - expected.length), head.offset).equals(expected);
}

/** The keys that hold text from jobs, hosts, models or people. Names and ids stay as they are. */
const FREE_TEXT = new Set(['command', 'content', 'entry', 'error', 'evidence', 'message', 'reason', 'source', 'why']);

/** The lines that record `events` after `head`. `prev` comes last, so that a grepped line starts with its news. */
export function encode(head: Head, at: number, events: readonly object[], redact: (text: string) => string): string[] {
  let previous = head.text;
  return events.map((event, i) => {
    const prev = head.lines + i === 0 ? NO_PREVIOUS : sha256(previous);
    const line = { v: FORMAT_VERSION, seq: head.seq + i + 1, ts: iso(at), ...event, prev };
    previous = JSON.stringify(line, (key, value) =>
      typeof value === 'string' && FREE_TEXT.has(key) ? redact(value) : value,
    );
    if (previous.length > LONGEST_LINE) throw fault(`Nothing was recorded, because a ledger line ${TOO_LONG}.`);
    return previous;
  });
}

/** The commit. The caller holds the write lock and has read up to `head`. */
export function appendLines(file: string, head: Head, lines: readonly string[]): void {
  try {
    appendDurably(file, `${lines.join('\n')}\n`);
  } catch (error) {
    const { base, length } = layoutOf(file);
    if (length > head.offset) fs.truncateSync(file, head.offset - base);
    throw fault(`Cannot write to ${file}: ${messageOf(error)}`);
  }
}

/**
 * Deals with any bytes after the last newline, under the write lock. A whole line that only lost its newline gets it back.
 * Anything else is a write that was cut short and never acknowledged, and moves to a file of its own.
 */
export function mendTail(file: string, head: Head, warn: (message: string) => void): void {
  const { base, length } = layoutOf(file);
  if (length <= head.offset) return;
  if (length - head.offset <= LONGEST_LINE && parseLine(readSpan(file, head.offset, length).toString('utf8')).value) {
    appendDurably(file, '\n');
    return;
  }
  keepAsPrivateAs(file, `${file}.torn`);
  appendSpan(file, head.offset - base, `${file}.torn`);
  withFile(file, 'r+', (fd) => {
    fs.ftruncateSync(fd, head.offset - base);
    fs.fsyncSync(fd);
  });
  warn(`${file}:${head.lines + 1}: the last line was torn by a crash. It is set aside in ${file}.torn.`);
}

/** Copies the rest of a file as one line. A crash can leave any length of it, so it goes through one buffer. */
function appendSpan(file: string, from: number, copy: string): void {
  const buffer = Buffer.allocUnsafe(4 * MB);
  const before = sizeOf(copy);
  try {
    withFile(file, 'r', (fd) => {
      for (let at = from, size = 1; size > 0; at += size) {
        size = fs.readSync(fd, buffer, 0, buffer.length, at);
        appendDurably(copy, size > 0 ? buffer.subarray(0, size) : '\n');
      }
    });
  } catch (error) {
    // Half a copy would keep the disk full.
    if (sizeOf(copy) > before) fs.truncateSync(copy, before);
    throw error;
  }
}

/** Holds the last line that a ledger had before it was cut or edited, until the operator deletes it. */
export const alteredFile = (file: string): string => `${file}.altered`;

// For the ledgers that the index does not follow, and of which only the end is needed.

type Writer = { now(): number; warn(message: string): void; redact(text: string): string };

/** The last whole line and the offset after it, found from the end. */
export function lastLine(file: string): { text: string; offset: number } | undefined {
  const length = layoutOf(file).base + wholeLength(file);
  for (let size = 1 << 12; ; size *= 4) {
    const from = Math.max(0, length - size);
    const bytes = readSpan(file, from, length);
    const end = bytes.lastIndexOf(NEWLINE);
    const start = bytes.subarray(0, Math.max(0, end)).lastIndexOf(NEWLINE) + 1;
    if (start > 0 || from === 0) {
      return end < 0 ? undefined : { text: bytes.toString('utf8', start, end), offset: from + end + 1 };
    }
  }
}

function headOf(file: string): Head {
  const last = lastLine(file);
  if (!last) return START;
  const { value: line, problem } = parseLine(last.text);
  if (!line) throw damaged(file, 'last', problem);
  return { ...last, lines: line.seq, seq: line.seq };
}

/** Where the ledger ends, once a torn line has been dealt with. The caller holds the write lock. */
export function mendedHead({ warn }: Writer, file: string): Head {
  mendTail(file, headOf(file), warn);
  return headOf(file);
}

/** The caller holds the write lock. */
export function appendAtEnd<E extends { type: string }>(workspace: Writer, file: string, event: E): void {
  const head = mendedHead(workspace, file);
  appendLines(file, head, encode(head, workspace.now(), [event], workspace.redact));
}
