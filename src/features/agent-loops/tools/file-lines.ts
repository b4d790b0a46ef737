// A text file of any size, a line at a time.
import fs from 'node:fs';
import { refusal } from '../../../base/errors.ts';
import { encodingOf } from '../../../base/files.ts';

/** The rest of a longer line is passed over, so that a file with no line ends cannot fill the memory. */
export const LONGEST_LINE = 1 << 20;

export const NOT_TEXT = 'That is not a text file.';

/** By a file's first bytes. */
export function decoderFor(start: Buffer): InstanceType<typeof TextDecoder> {
  const encoding = encodingOf(start);
  if (encoding === 'utf-8' && start.subarray(0, 8192).includes(0)) throw refusal(NOT_TEXT);
  return new TextDecoder(encoding);
}

const ended = (line: string): string =>
  line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)} [the rest cannot be read]` : line.replace(/\r$/, '');

async function* rawLines(file: string, signal: AbortSignal): AsyncGenerator<string> {
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  // Opening a pipe would wait for ever.
  if (!stats?.isFile()) throw refusal(stats ? 'That is not a file.' : 'There is no such file.');
  const fd = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW);
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let rest = '';
  for await (const chunk of fs.createReadStream(file, { fd, signal })) {
    decoder ??= decoderFor(chunk);
    const [first = '', ...others] = decoder.decode(chunk, { stream: true }).split('\n');
    const lines = [rest.length > LONGEST_LINE ? rest : rest + first, ...others];
    rest = lines.pop() ?? '';
    yield* lines.map(ended);
  }
  if (rest) yield ended(rest);
}

const KEY_MATERIAL = /[\w+/=]{20}|^[\s"'#]*([\w+/=]*|(Proc-Type|DEK-Info): .*)[\s"',]*$/;

/** A private key spans lines, and a page may start in its middle, so it is masked here and not by the redactor. */
export async function* fileLines(file: string, signal: AbortSignal): AsyncGenerator<string> {
  let inKey = false;
  for await (const line of rawLines(file, signal)) {
    // A line that only mentions the marker must not hide the rest of a log.
    inKey &&= KEY_MATERIAL.test(line);
    yield inKey ? '[redacted]' : line;
    if (line.includes('PRIVATE KEY')) inKey = /-----BEGIN [A-Z ]*PRIVATE KEY(?!.*-----END)/.test(line);
  }
}
