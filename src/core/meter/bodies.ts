// The bytes of requests and replies: collecting them, decoding them, and changing one value of their JSON.
import type { IncomingMessage } from 'node:http';
import type { Transform } from 'node:stream';
import zlib from 'node:zlib';
import { Decompress } from 'fzstd';
import { applyEdits, modify } from 'jsonc-parser';
import type { BodyEdit } from '../../adapters/providers/api.ts';

type Decoder = { write(chunk: Buffer): Promise<void> | void; end(): Promise<void> | void };

/** Bytes that cannot be decoded end the decoding, and nothing else. */
function through(stream: Transform, take: (bytes: Uint8Array) => void): Decoder {
  let wake = (): void => {};
  stream
    .on('data', take)
    .on('error', () => stream.destroy())
    .on('close', () => wake());
  const until = (start: (done: () => void) => unknown): Promise<void> =>
    new Promise((resolve) => {
      wake = resolve;
      if (stream.destroyed) resolve();
      else start(resolve);
    });
  return { write: (chunk) => until((done) => stream.write(chunk, () => done())), end: () => until(() => stream.end()) };
}

function zstd(take: (bytes: Uint8Array) => void): Decoder {
  let stream: Decompress | undefined = new Decompress(take);
  const push = (chunk: Uint8Array, isLast: boolean): void => {
    try {
      stream?.push(chunk, isLast);
    } catch {
      stream = undefined;
    }
  };
  return { write: (chunk) => push(chunk, false), end: () => push(new Uint8Array(), true) };
}

/** Hands `take` the plain bytes of a message. Undefined for an encoding that is not known. */
export function decoderOf({ headers }: IncomingMessage, take: (bytes: Uint8Array) => void): Decoder | undefined {
  const encoding = headers['content-encoding']?.trim().toLowerCase() || 'identity';
  if (encoding === 'identity') return { write: take, end() {} };
  if (/^(?:(?:x-)?gzip|deflate)$/.test(encoding)) return through(zlib.createUnzip(), take);
  if (encoding === 'br') return through(zlib.createBrotliDecompress(), take);
  return encoding === 'zstd' ? zstd(take) : undefined;
}

/** `text` is empty when the bytes could not be decoded. */
export type Body = { bytes: Buffer; text: string; isWhole: boolean };

/** Reads a message, but not far past `most` bytes. The rest can still be read. */
export async function readBody(message: IncomingMessage, most: number): Promise<Body> {
  const [chunks, plain] = [[] as Buffer[], [] as Uint8Array[]];
  let [size, plainSize] = [0, 0];
  const decoder = decoderOf(message, (bytes) => {
    plainSize += bytes.length;
    if (plainSize <= most) plain.push(bytes);
  });
  const isWhole = (): boolean => Math.max(size, plainSize) <= most;
  for await (const chunk of message.iterator({ destroyOnReturn: false })) {
    chunks.push(chunk);
    size += chunk.length;
    await decoder?.write(chunk);
    if (!isWhole()) break;
  }
  await decoder?.end();
  return { bytes: Buffer.concat(chunks), text: new TextDecoder().decode(Buffer.concat(plain)), isWhole: isWhole() };
}

/** Every other byte stays, since a provider's cache matches a prompt by them, and a large number would not survive. */
export const edited = (text: string, edits: readonly BodyEdit[]): string =>
  edits.reduce((json, { path, value }) => applyEdits(json, modify(json, path, value, {})), text);
