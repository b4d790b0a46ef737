// What every start of an agent pays for.
import path from 'node:path';
import { some } from '../../base/format.ts';
import type { StaleLine } from './finding.ts';
import type { Bundle } from './load.ts';

export const bytesOf = ({ files }: Pick<Bundle, 'files'>): number => files.reduce((sum, { bytes }) => sum + bytes, 0);

/** The finding is at the line where the budget runs out. */
export function ambientSize(bundle: Bundle, most: number, root: string): StaleLine[] {
  const before = (i: number): number => bytesOf({ files: bundle.files.slice(0, i) });
  const over = bundle.files.findIndex((_, i) => before(i + 1) > most);
  const last = bundle.files[over];
  if (!last) return [];
  const line = Buffer.from(last.source)
    .toString('latin1', 0, most - before(over))
    .split('\n').length;
  const largest = bundle.files
    .toSorted((a, b) => b.bytes - a.bytes)
    .map(({ file, bytes }) => `${path.relative(root, file)} ${bytes}`);
  const message = `Every start loads ${bytesOf(bundle)} bytes, and the budget of ${most} runs out here. Move what is seldom needed to a file that is not imported. The largest: ${some(largest, 3)}.`;
  return [{ class: 'ambient_size', file: last.file, line, message }];
}
