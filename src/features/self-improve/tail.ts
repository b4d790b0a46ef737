import { readRange, sizeOf } from '../../base/files.ts';
import { oneLine, printable } from '../../base/text.ts';
import type { Store } from '../../core/workspace/store.ts';

const TAIL = { bytes: 8192, lines: 5, lineLength: 160 };

/** The lines in a file's last bytes, redacted before anything shortens them, so that no part of a secret is left. */
export function lastLines({ redact }: Store, file: string, bytes: number): string[] {
  const start = Math.max(0, sizeOf(file) - bytes);
  const text = printable(new TextDecoder().decode(readRange(file, start, bytes)));
  // The cut may have fallen inside a secret, so the word that it fell in goes too.
  return redact(start > 0 ? text.replace(/^\S*/, '') : text)
    .split('\n')
    .filter((line) => line.trim() !== '');
}

export function tailOf(store: Store, file: string): string[] {
  return lastLines(store, file, TAIL.bytes)
    .slice(-TAIL.lines)
    .map((line) => oneLine(line, TAIL.lineLength));
}
