// Diffs of a file's text. Its byte-order mark and its CRLF line ends are kept out of them, and put back afterwards.
import { createRequire } from 'node:module';
import type * as Diff from 'diff';
import { messageOf, type Result } from '../../../base/errors.ts';
import { oneLine } from '../../../base/text.ts';

/** Working out a diff takes time with the square of this. */
const MOST_CHANGED_LINES = 2000;

/** Loaded on first use, and without `await`, since an edit is checked under the write lock. */
const library = (): typeof Diff => createRequire(import.meta.url)('diff');

type Opened = { text: string; close(text: string): Buffer };

const toLf = (text: string): string => text.replaceAll('\r\n', '\n');
const toCrlf = (text: string): string => text.replace(/\r?\n/g, '\r\n');

/** In a file that mixes its line ends, each carriage return stays part of its line. */
export function openText(bytes: Buffer | null): Opened {
  const whole = bytes?.toString('utf8') ?? '';
  const mark = whole.startsWith('\ufeff') ? '\ufeff' : '';
  const body = whole.slice(mark.length);
  const isCrlf = body.includes('\r\n') && toCrlf(body) === body;
  return { text: isCrlf ? toLf(body) : body, close: (text) => Buffer.from(mark + (isCrlf ? toCrlf(text) : text)) };
}

/** The text with the one place that has `oldText` replaced, or why there is no such place. */
export function replaced(text: string, oldText: string, newText: string): Result<string> {
  if (oldText === '')
    return text === '' ? { value: toLf(newText) } : { problem: '"oldText" is empty, and the file is not' };
  const spell = [toLf, toCrlf].find((each) => text.includes(each(oldText)));
  if (!spell) return { problem: '"oldText" is not in the file' };
  const at = text.indexOf(spell(oldText));
  if (text.includes(spell(oldText), at + 1))
    return { problem: '"oldText" is in the file more than once, so give more of it' };
  return { value: text.slice(0, at) + spell(newText) + text.slice(at + spell(oldText).length) };
}

/** The text after a unified diff that somebody else wrote, or why that does not apply. */
export function patched(text: string, diff: string): Result<string> {
  const { applyPatch, parsePatch } = library();
  try {
    const [patch, another] = parsePatch(text.includes('\r\n') ? diff : toLf(diff));
    if (!patch || patch.hunks.length === 0 || another) return { problem: '"diff" must be a unified diff of one file' };
    if (patch.newFileName === '/dev/null') return { problem: 'an edit cannot delete a file' };
    const after = applyPatch(text, patch);
    return after === false ? { problem: '"diff" does not fit the file as it is' } : { value: after };
  } catch (error) {
    return { problem: `"diff" cannot be read (${oneLine(messageOf(error), 120)})` };
  }
}

/** Undefined when the two differ too much. */
export function diffOf(file: string, before: string, after: string, context: number): string | undefined {
  const options = { context, maxEditLength: MOST_CHANGED_LINES };
  const hunks = library().createPatch('', before, after, undefined, undefined, options);
  return hunks && `--- ${file}\n+++ ${file}\n${hunks.slice(hunks.indexOf('\n@@') + 1)}`;
}

/** A file's bytes after one of our own diffs, or before it. The caller checks them against their hash. */
export function carryOut(bytes: Buffer | null, diff: string, direction: 'forward' | 'back'): Buffer | undefined {
  const { applyPatch, parsePatch, reversePatch } = library();
  const { text, close } = openText(bytes);
  const [patch] = parsePatch(diff.slice(diff.indexOf('\n@@') + 1));
  const options = { autoConvertLineEndings: false };
  const result = patch && applyPatch(text, direction === 'back' ? reversePatch(patch) : patch, options);
  return typeof result === 'string' ? close(result) : undefined;
}
