// A file's text as the brain takes it, and what is new in it.
import path from 'node:path';
import { usageError } from '../../base/errors.ts';
import { readText, sizeOf } from '../../base/files.ts';
import { findSections, splitLines } from '../../base/shared-file.ts';
import { isRecord, oneLine, scalarText, sha256, tryJson } from '../../base/text.ts';
import type { Workspace } from '../../config/workspace.ts';
import { EXCERPT_LENGTH } from '../memory/brain/brain.ts';
import { notesFile } from '../memory/notes/memory-note.ts';
import { type DreamSource, MEMORY } from './sources.ts';

const LARGEST_FILE_BYTES = 100_000_000;

/** Of a longer file the end is kept, since logs grow there. gbrain takes no page over 5 MB. */
const LONGEST_PAGE = 1_000_000;

const PRINT_LENGTH = 8;

/** Applied notes are ours, and still worth recalling. The digest tells of them as changes. */
export const isAppliedNotes = (workspace: Workspace, { name }: DreamSource): boolean =>
  name === path.join(MEMORY, path.basename(notesFile(workspace)));

/** A section that somebody has edited is theirs, and stays. */
function withoutOurSections(text: string): string {
  if (!text.includes('<!-- loopkeeper ')) return text;
  const lines = splitLines(Buffer.from(text));
  const ours = findSections(lines).filter(({ intact }) => intact);
  const theirs = lines.filter((line) => !ours.some(({ start, end }) => line.start >= start && line.end <= end));
  return theirs.map((line) => line.text).join('\n');
}

/** An event as `key=value` words. A torn or foreign line stays as it is. */
function eventLine(line: string): string {
  const event = tryJson(line);
  if (!isRecord(event)) return line;
  const words = Object.entries(event).map(([key, value]) => `${key}=${scalarText(value) ?? JSON.stringify(value)}`);
  return words.join(' ').replace(/\s+/g, ' ');
}

/** Empty for a file with nothing of anyone else's in it, such as a day's memory that only loops have written to. */
export function brainPageText(workspace: Workspace, source: DreamSource): string {
  if (sizeOf(source.file) > LARGEST_FILE_BYTES) throw usageError(`it has over ${LARGEST_FILE_BYTES / 1e6} MB`);
  const whole = readText(source.file) ?? '';
  const theirs = (): string => (isAppliedNotes(workspace, source) ? whole : withoutOurSections(whole));
  const text = source.kind === 'events' ? whole.split('\n').map(eventLine).join('\n') : theirs();
  const page = workspace
    .redact(text)
    .replace(/^<!-- \/?loopkeeper .*-->$/gm, '')
    .replace(/\n{3,}/g, '\n\n')
    .trim();
  return page === `# ${source.date}` ? '' : page.slice(-LONGEST_PAGE);
}

/** The fingerprints of a text's lines, and the lines that the `earlier` fingerprints do not account for. */
export function compareLines(text: string, earlier: string): { lines: string; added: string[]; lost: boolean } {
  const unmatched = new Map<string, number>();
  for (let i = 0; i < earlier.length; i += PRINT_LENGTH) {
    const print = earlier.slice(i, i + PRINT_LENGTH);
    unmatched.set(print, (unmatched.get(print) ?? 0) + 1);
  }
  const added: string[] = [];
  let lines = '';
  for (const line of text.match(/\S(?:.*\S)?/g) ?? []) {
    const print = sha256(line).slice(0, PRINT_LENGTH);
    const left = unmatched.get(print) ?? 0;
    if (left > 0) unmatched.set(print, left - 1);
    else added.push(line);
    lines += print;
  }
  return { lines, added, lost: [...unmatched.values()].some((left) => left > 0) };
}

/** Lines as running text, without front matter and the marks of headings and lists. */
export function excerptOf(lines: readonly string[], { date }: Pick<DreamSource, 'date'>): string {
  const body = lines[0] === '---' ? lines.slice(lines.indexOf('---', 1) + 1) : lines;
  const words = body.slice(0, EXCERPT_LENGTH).map((line) => line.replace(/^(?:#+|[-*>]) +/, ''));
  return oneLine(words.filter((line) => line !== date).join(' / '), EXCERPT_LENGTH);
}
