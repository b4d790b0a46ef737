// list_files, read_file and search_files.

import fs from 'node:fs';
import path from 'node:path';
import * as z from 'zod/mini';
import { iso } from '../../../base/clock.ts';
import { messageOf, refusal } from '../../../base/errors.ts';
import { count } from '../../../base/format.ts';
import { safeText } from '../engine/session.ts';
import { type Bounds, boundsOf } from './confine.ts';
import { fileLines, LONGEST_LINE, NOT_TEXT } from './file-lines.ts';
import { PAGE, page } from './paging.ts';
import { column, described, offset, optionalText, type Tool, tool } from './tool.ts';

const MOST_FILES = 50_000;
const PASSED_OVER = ['.git', 'node_modules'];

const where = optionalText('A folder or a file. Without it, all that you may read.');

/** A walk over files, which keeps count of what it could not look into. */
function walker(bounds: Bounds, signal: AbortSignal) {
  const seen = new Set<string>();
  const tally = { unreadable: 0, binary: 0, links: 0, overlong: 0, stopped: false };

  async function* walk(file: string): AsyncGenerator<string> {
    signal.throwIfAborted();
    tally.stopped ||= seen.size >= MOST_FILES;
    if (tally.stopped || seen.has(file)) return;
    seen.add(file);
    const stats = await fs.promises.stat(file).catch(() => undefined);
    if (stats?.isFile()) yield file;
    const names = stats?.isDirectory() ? await fs.promises.readdir(file).catch(() => undefined) : [];
    if (!names) tally.unreadable += 1;
    for (const name of (names ?? []).sort()) {
      const child = PASSED_OVER.includes(name) ? undefined : bounds.admit(path.join(file, name));
      if (child) yield* walk(child);
      else if (!PASSED_OVER.includes(name) && bounds.leadsOut(path.join(file, name))) tally.links += 1;
    }
  }

  return {
    tally,
    async *files(given: string | undefined): AsyncGenerator<string> {
      const starts = given ? [bounds.resolve(given)] : bounds.roots.flatMap((root) => bounds.admit(root) ?? []);
      // Otherwise a mistyped folder would look like an empty one.
      const absent = starts.filter((start) => !fs.existsSync(start));
      if (absent.length === starts.length) throw refusal('There is no such file or folder.');
      tally.unreadable += absent.length;
      for (const start of starts) yield* walk(start);
    },
    gaps: (): string | undefined =>
      [
        tally.unreadable > 0 && `${count(tally.unreadable, 'file or folder', 'files or folders')} could not be read`,
        tally.links > 0 && `${count(tally.links, 'link leads', 'links lead')} out of what this loop may read`,
        tally.overlong > 0 && `${count(tally.overlong, 'line is', 'lines are')} too long to search to the end`,
        tally.stopped && `it stopped after ${MOST_FILES} files; give a narrower path`,
      ]
        .filter(Boolean)
        .join(', and ') || undefined,
  };
}

const listFiles = tool({
  name: 'list_files',
  description: `Lists the files under a folder, with size and time. It leaves out secrets, ${PASSED_OVER.join(' and ')}.`,
  input: { path: where, offset },
  run(session, input) {
    const bounds = boundsOf(session.store, session.loop);
    const { files, gaps } = walker(bounds, session.signal);
    async function* rows(): AsyncGenerator<string> {
      for await (const file of files(input.path)) {
        const stats = fs.statSync(file, { throwIfNoEntry: false });
        if (stats) yield `${bounds.show(file)}  ${stats.size} bytes  ${iso(stats.mtimeMs)}`;
      }
    }
    const of = `Under ${input.path ?? 'every folder'}`;
    return page(session, rows(), { of, noun: 'file', offset: input.offset, gaps });
  },
});

const readFile = tool({
  name: 'read_file',
  description: `Reads a text file, up to ${PAGE.items} lines at a time.`,
  input: { path: z.string(), offset, column },
  run(session, { path: given, offset, column }) {
    const bounds = boundsOf(session.store, session.loop);
    const file = bounds.resolve(given);
    return page(session, fileLines(file, session.signal), { of: bounds.show(file), noun: 'line', offset, column });
  },
});

/** A long line from a little before its first match, which would otherwise be cut off. */
function aroundMatch(line: string, wanted: readonly string[]): string {
  const lower = line.toLowerCase();
  const at = Math.min(...wanted.map((text) => lower.indexOf(text)).filter((index) => index >= 0));
  const start = at - PAGE.itemChars / 4;
  if (line.length <= PAGE.itemChars || start <= 0) return line;
  const end = start + PAGE.itemChars / 2;
  return `[from column ${start}] ${line.slice(start, end).toWellFormed()}${end < line.length ? '…' : ''}`;
}

// A regular expression from a model could take for ever on one line, and nothing can interrupt one.
const searchFiles = tool({
  name: 'search_files',
  description: 'Finds and counts the lines that hold any of some plain texts, in any case. These are not patterns.',
  input: { anyOf: described(z.array(z.string()), 'The texts to look for.'), path: where, offset },
  run(session, input) {
    const { store, loop, signal } = session;
    const wanted = input.anyOf.filter(Boolean).map((text) => text.toLowerCase());
    if (wanted.length === 0 || wanted.length > 20) throw refusal('anyOf takes from 1 to 20 texts.');
    const matches = (line: string): boolean => wanted.some((text) => line.toLowerCase().includes(text));
    const bounds = boundsOf(store, loop);
    const { files, gaps, tally } = walker(bounds, signal);
    async function* hits(): AsyncGenerator<string> {
      for await (const file of files(input.path)) {
        let number = 0;
        try {
          for await (const line of fileLines(file, signal)) {
            number += 1;
            if (line.length > LONGEST_LINE) tally.overlong += 1;
            // Asked again without the secrets, or they could be guessed a letter at a time.
            const clean = matches(line) ? safeText(store, line) : '';
            if (clean && matches(clean)) yield `${bounds.show(file)}:${number}: ${aroundMatch(clean, wanted)}`;
          }
        } catch (error) {
          tally[messageOf(error) === NOT_TEXT ? 'binary' : 'unreadable'] += 1;
        }
      }
    }
    const of = `${JSON.stringify(input.anyOf)} in ${input.path ?? 'every folder'}`;
    const remark = () =>
      tally.binary > 0 ? `Not searched: ${count(tally.binary, 'compressed or binary file')}.` : undefined;
    return page(session, hits(), { of, noun: 'matching line', offset: input.offset, gaps, remark });
  },
});

export const FILE_TOOLS: Tool[] = [listFiles, readFile, searchFiles];
