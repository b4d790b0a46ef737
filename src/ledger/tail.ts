// For the ledgers that the index does not follow, and of which only the end is needed.

import { layoutOf, NEWLINE, readSpan, wholeLength } from './file.ts';
import { appendLines, damaged, encode, type Head, mendTail, parseLine, START } from './lines.ts';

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
