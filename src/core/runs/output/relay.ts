import fs from 'node:fs';
import { codeOf } from '../../../base/errors.ts';

export type Relay = {
  fd: number;
  /** `done` is called once the chunk is out, with false if the reader has gone. */
  write(chunk: Buffer, done?: (open: boolean) => void): void;
  flushed(): Promise<void>;
  /** The first write that failed for another reason than its reader leaving. */
  error?: Error;
};

const RETRY_MS = 5;

/**
 * Writes to one of our own descriptors without ever blocking. `process.stdout` blocks on a full pipe, and a reader
 * that stalls must not be able to hold off the time limit or the kill switch.
 */
export function relayTo(fd: number): Relay {
  let open = true;
  let queue = Promise.resolve();

  function send(chunk: Buffer, done: () => void): void {
    if (!open || chunk.length === 0) {
      done();
      return;
    }
    fs.write(fd, chunk, (error, written) => {
      if (codeOf(error) === 'EAGAIN') setTimeout(send, RETRY_MS, chunk, done);
      else {
        // After any other error, such as a full disk, the job goes on and its log still fills. Its run fails in the end.
        open = !['EPIPE', 'ECONNRESET'].includes(codeOf(error));
        if (error && open) relay.error ??= error;
        send(chunk.subarray(error ? chunk.length : written), done);
      }
    });
  }

  const relay: Relay = {
    fd,
    write(chunk, done) {
      queue = queue.then(() => new Promise<void>((resolve) => send(chunk, resolve))).then(() => done?.(open));
    },
    flushed: () => queue,
  };
  return relay;
}
