// Where in a text something is, for a message that names the line.
import { messageOf } from './errors.ts';

/** Counts from 1. */
export const lineAt = (text: string, offset: number): number => text.slice(0, offset).split('\n').length;

/** The line that `JSON.parse` stopped at. For some mistakes, such as a word without quotes, it does not say. */
export function lineOfJsonError(text: string, error: unknown): number | undefined {
  const position = /at position (\d+)/.exec(messageOf(error))?.[1];
  return position === undefined ? undefined : lineAt(text, Number(position));
}
