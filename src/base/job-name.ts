import { usageError } from './errors.ts';
import { oneLine } from './text.ts';

export const JOB_NAME_RULE = 'up to 80 letters, digits, dots, dashes and underscores, starting with a letter or digit';

/** A job's name becomes a file name, a shell word and a table cell, so it is kept plain. */
export function isJobName(name: string): boolean {
  // The Unicode classes take a millisecond to compile, so plain names are tried first.
  if (/^[a-z0-9][\w.-]{0,79}$/i.test(name)) return true;
  return /^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]{0,79}$/u.test(name) && Buffer.byteLength(name) <= 200;
}

export function checkJobName(name: string): string {
  if (!isJobName(name)) throw usageError(`"${oneLine(name, 100)}" cannot name a job. Use ${JOB_NAME_RULE}.`);
  return name;
}
