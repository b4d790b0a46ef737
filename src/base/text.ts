import { hash } from 'node:crypto';
import { stripVTControlCharacters } from 'node:util';
import { messageOf } from './errors.ts';

/** Untrusted text without what could drive a terminal or reorder a line. Newlines and tabs stay. */
export function printable(text: string): string {
  // The patterns below take two milliseconds to compile, and most text has nothing for them.
  if (!/[^\t\n -~]/.test(text)) return text;
  return stripVTControlCharacters(text)
    .replace(/\r\n?|[\u2028\u2029]/g, '\n')
    .replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, '');
}

/** The first `most` characters, or one fewer where the cut would halve a surrogate pair. */
export const cutTo = (text: string, most: number): string => text.slice(0, most).replace(/[\ud800-\udbff]$/, '');

/** Untrusted text as one printable line of at most `most` characters. */
export function oneLine(text: string, most = 500): string {
  const line = printable(text).replace(/\s+/g, ' ').trim();
  return line.length <= most ? line : `${cutTo(line, most - 1)}…`;
}

/** Text as one word of a shell command. */
export function shellWord(text: string): string {
  return /^[\w@%+:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function nestsDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((inner) => nestsDeeperThan(inner, depth - 1));
}

/** `JSON.parse` takes any depth, but `JSON.stringify` and whatever else walks the value run out of stack. */
const DEEPEST_JSON = 500;

/** The value of some JSON text, or undefined when it is not JSON or nests too deep. */
export function tryJson(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    return text.length > 2 * DEEPEST_JSON && nestsDeeperThan(value, DEEPEST_JSON) ? undefined : value;
  } catch {
    return undefined;
  }
}

/** The values of a JSON Lines text, each with its line number. A line that is not JSON has the value undefined. */
export function jsonLines(text: string): { line: number; value: unknown }[] {
  return text.split('\n').flatMap((row, i) => (row.trim() ? [{ line: i + 1, value: tryJson(row) }] : []));
}

/** A JSON value as text, if it is a string or a number. `String` would throw on an object with its own "toString". */
export const scalarText = (value: unknown): string | undefined =>
  typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;

export type Fields = Record<string, unknown>;

// For reading another program's JSON, in which anything may be missing or of another type.
export const fields = (value: unknown): Fields => (isRecord(value) ? value : {});
export const items = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const amount = (value: unknown): number | undefined =>
  typeof value === 'number' && value >= 0 && value < Infinity ? value : undefined;

export const sha256 = (data: string | Buffer): string => hash('sha256', data);

/** Counts from 1. */
export const lineAt = (text: string, offset: number): number => text.slice(0, offset).split('\n').length;

/** The line that `JSON.parse` stopped at. For some mistakes, such as a word without quotes, it does not say. */
export function lineOfJsonError(text: string, error: unknown): number | undefined {
  const position = /at position (\d+)/.exec(messageOf(error))?.[1];
  return position === undefined ? undefined : lineAt(text, Number(position));
}

/** Joins the pieces that have something to say. */
export const joinPresent = (separator: string, pieces: readonly (string | false | null | undefined)[]): string =>
  pieces.filter(Boolean).join(separator);
