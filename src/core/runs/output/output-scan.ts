// Watches all of a job's output, also the part that its log leaves out, for results and for declared patterns.
import { LONGEST_REPORT, type OutputReader } from '../../../adapters/agents/output.ts';
import { printable } from '../../../base/text.ts';
import type { JobConfig } from '../../../config/schema.ts';
import type { Stream } from '../supervise.ts';

/** `failed` and `idle` are the first lines that matched. */
export type Scanned = { failed?: string; idle?: string };

type OutputScan = { add(stream: Stream, chunk: Buffer): void; finish(): Scanned };

export function scanOutput({ failWhen, idleWhen }: JobConfig, reader?: OutputReader): OutputScan {
  const compile = (patterns: string[] = []): RegExp[] => patterns.map((pattern) => new RegExp(pattern, 'm'));
  const [failPatterns, idlePatterns] = [compile(failWhen?.output), compile(idleWhen?.output)];
  const found: Scanned = {};
  const partial: Record<Stream, { chunks: Buffer[]; length: number }> = {
    1: { chunks: [], length: 0 },
    2: { chunks: [], length: 0 },
  };

  function scan(stream: Stream): void {
    const { chunks, length } = partial[stream];
    partial[stream] = { chunks: [], length: 0 };
    if (length === 0) return;
    const block = Buffer.concat(chunks);
    reader?.lines(block, stream);
    if (failPatterns.length + idlePatterns.length === 0) return;
    const text = printable(block.toString('utf8')).replace(/\n$/, '');
    found.failed ??= matchingLine(text, failPatterns);
    found.idle ??= matchingLine(text, idlePatterns);
  }

  function hold(stream: Stream, chunk: Buffer): void {
    partial[stream].chunks.push(chunk);
    partial[stream].length += chunk.length;
  }

  return {
    add(stream, chunk) {
      const whole = chunk.lastIndexOf(0x0a) + 1;
      hold(stream, chunk.subarray(0, whole));
      // A longer line than any report is scanned in pieces.
      if (whole > 0 || partial[stream].length > LONGEST_REPORT) scan(stream);
      hold(stream, chunk.subarray(whole));
    },
    finish() {
      scan(1);
      scan(2);
      return found;
    },
  };
}

function matchingLine(text: string, patterns: readonly RegExp[]): string | undefined {
  const at = patterns.map((pattern) => text.search(pattern)).find((index) => index >= 0);
  return at === undefined ? undefined : text.slice(text.lastIndexOf('\n', at - 1) + 1).split('\n', 1)[0];
}
