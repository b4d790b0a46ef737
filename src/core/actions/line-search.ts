import type { FileLine } from '../../base/shared-file.ts';

/** Gives a search for the index of the first line, at `from` or later, that passes a test. Past the end if none does. */
export function lineSearch(lines: readonly FileLine[]): (from: number, test: (line: FileLine) => boolean) => number {
  return (from, test) => {
    let i = from;
    while (i < lines.length && !test(lines[i] as FileLine)) i += 1;
    return i;
  };
}
