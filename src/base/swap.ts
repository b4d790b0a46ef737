// Rewriting a file to which others append without our locks.
import fs from 'node:fs';
import path from 'node:path';
import { appendDurably, readBytes, replaceFile, withFile } from './files.ts';

/** A second name for a file that is being replaced, which says how many of its bytes the new one has dealt with. */
const OUTGOING = /^\.(.+)\.(\d+)\.outgoing\.tmp$/;

const outgoingName = (file: string, length: number): string =>
  path.join(path.dirname(file), `.${path.basename(file)}.${length}.outgoing.tmp`);

/**
 * Replaces `before` with `after`, unless somebody has changed the file; then it gives false. With `or-longer`, an
 * append is no such change and follows `after`, so a busy writer cannot put the rewrite off for ever.
 */
export function swap(given: string, before: Buffer, after: Buffer, match: 'exact' | 'or-longer' = 'exact'): boolean {
  const file = fs.realpathSync(given);
  finishSwaps(path.dirname(file));
  let taken = before.length;

  function isReady(copy: string): boolean {
    const now = readBytes(file);
    if (!now?.subarray(0, match === 'exact' ? undefined : taken).equals(before)) return false;
    if (now.length > taken) fs.appendFileSync(copy, now.subarray(taken));
    taken = now.length;
    keepOutgoing(file, taken);
    return true;
  }

  return withFile(file, 'r', (old) => {
    if (!replaceFile(file, after, { onlyIf: isReady })) return false;
    // An append can still land on the old file between that check and the rename.
    const late = fs.readFileSync(old).subarray(taken);
    if (late.length > 0) appendDurably(file, late);
    else if (taken > before.length) withFile(file, 'r', fs.fsyncSync);
    fs.rmSync(outgoingName(file, taken), { force: true });
    return true;
  });
}

/** If we die just after the rename, this name is all that keeps a late append. */
function keepOutgoing(file: string, taken: number): void {
  try {
    fs.linkSync(file, outgoingName(file, taken));
  } catch {
    // Some file systems have no hard links. The swap is then as safe as it can be there.
  }
}

/** Carries over the late appends of each swap in a folder that was cut short. Call this under the write lock. */
export function finishSwaps(folder: string): void {
  for (const name of fs.existsSync(folder) ? fs.readdirSync(folder) : []) {
    const [, original, taken] = OUTGOING.exec(name) ?? [];
    if (!original) continue;
    const [outgoing, file] = [path.join(folder, name), path.join(folder, original)];
    const late = readBytes(outgoing)?.subarray(Number(taken));
    if (late && readBytes(file)?.includes(late) === false) appendDurably(file, late);
    fs.rmSync(outgoing, { force: true });
  }
}
