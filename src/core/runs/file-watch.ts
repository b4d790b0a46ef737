import fs from 'node:fs';
import { tryTo } from '../../base/errors.ts';
import { readRange, sizeOf } from '../../base/files.ts';

const TAIL_BYTES = 4096;

/** Where the new part of a file starts: 0 if it was rewritten, its old end if it only grew, undefined if untouched. */
type FileWatch = () => number | undefined;

/** Notes how a file is now, to tell later whether and where a job wrote it. */
export function watchFile(file: string | undefined): FileWatch {
  if (file === undefined) return () => undefined;
  const state = (): string | undefined => {
    if (!fs.existsSync(file)) return undefined;
    const { ino, size, mtimeNs } = fs.statSync(file, { bigint: true });
    return `${ino} ${size} ${mtimeNs}`;
  };
  const before = state();
  const end = before === undefined ? 0 : sizeOf(file);
  const tail = (): string | undefined =>
    tryTo(() => readRange(file, Math.max(0, end - TAIL_BYTES), Math.min(end, TAIL_BYTES)).toString('latin1'));
  const oldTail = tail();
  return () => {
    if ([before, undefined].includes(state())) return undefined;
    return sizeOf(file) > end && oldTail?.endsWith('\n') && tail() === oldTail ? end : 0;
  };
}
