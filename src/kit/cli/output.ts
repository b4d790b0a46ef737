import fs from 'node:fs';
import tty from 'node:tty';
import { codeOf } from '../../base/errors.ts';
import { printable } from '../../base/text.ts';

/** Writes straight to a descriptor. Setting up `process.stdout` would cost the gate a tenth of its time. */
export function write(fd: 1 | 2, data: string | Buffer): void {
  let rest = Buffer.from(data);
  while (rest.length > 0) {
    try {
      rest = rest.subarray(fs.writeSync(fd, rest));
    } catch (error) {
      // A reader such as `head` may leave when it has had enough, and a lost diagnostic must not stop a job.
      if (codeOf(error) === 'EAGAIN') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
      else if (codeOf(error) === 'EPIPE' || fd === 2) return;
      else throw error;
    }
  }
}

export const isTerminal = (): boolean => tty.isatty(1);

export const printJson = (value: unknown): void => write(1, `${JSON.stringify(value)}\n`);

export const warn = (message: string): void => write(2, `${printable(message)}\n`);
