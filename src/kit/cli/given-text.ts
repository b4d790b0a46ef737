// Text that a command is given in a file, or on stdin for "-".
import fs from 'node:fs';
import { codeOf, messageOf, usageError } from '../../base/errors.ts';
import { decodeText, resolvePath, tooLarge } from '../../base/files.ts';
import type { Context } from '../../config/workspace.ts';

export type Place = Pick<Context, 'cwd' | 'env'>;

/** It reads as a stream, so a pipe works and an endless one is cut off. */
export async function readGivenText({ cwd, env }: Place, given: string, mostBytes: number): Promise<string> {
  const name = given === '-' ? 'stdin' : resolvePath(given, cwd, env);
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of given === '-' ? process.stdin : fs.createReadStream(name)) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > mostBytes) break;
    }
  } catch (error) {
    const cause = { ENOENT: 'there is no such file', EISDIR: 'it is a folder' }[codeOf(error)] ?? messageOf(error);
    throw usageError(`${name} cannot be read: ${cause}.`);
  }
  if (size > mostBytes) throw tooLarge(name, mostBytes);
  return decodeText(Buffer.concat(chunks), name);
}
