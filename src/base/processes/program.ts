import fs from 'node:fs';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { tryTo } from '../errors.ts';
import { allows, MB } from '../files.ts';
import type { Env } from '../secrets/env-file.ts';

type Invocation = { env: Env; cwd: string; timeoutMs: number; input?: string; signal?: AbortSignal };

/** `failure` says what went wrong, and is absent after exit 0. There is an `exitCode` only if it ended by itself. */
export type ProgramReply = { stdout: string; stderr: string; failure: string | undefined; exitCode?: number };

const LONGEST_REPLY = 100 * MB;

/** A configured command as a program and its arguments: a string runs in sh, and a list runs directly. */
export function argvOf(command: string | readonly string[], ...more: string[]): [string, ...string[]] {
  if (typeof command !== 'string') return [command[0] ?? '', ...command.slice(1), ...more];
  return more.length === 0 ? ['/bin/sh', '-c', command] : ['/bin/sh', '-c', `${command.trim()} "$@"`, 'sh', ...more];
}

/** The file that a shell would run for a name, or else one that it would find and fail to run. */
export function findProgram(name: string, folders: string | undefined, cwd: string): string | undefined {
  const candidates = name.includes('/') ? [''] : (folders?.split(':') ?? []);
  const files = candidates
    .map((folder) => path.resolve(cwd, folder, name))
    .filter((file) => fs.existsSync(file) && fs.statSync(file).isFile());
  return files.find((file) => allows(file, fs.constants.X_OK)) ?? files[0];
}

/** Not left to execa, which escapes all of a failed program's output for its message, and dies on enough binary. */
function collect(stream: Readable | null, tooMuch: () => void): () => string {
  const chunks: Buffer[] = [];
  let size = 0;
  stream?.on('data', (chunk: Buffer) => {
    size += chunk.length;
    if (size > LONGEST_REPLY) tooMuch();
    else chunks.push(chunk);
  });
  return () => new TextDecoder().decode(Buffer.concat(chunks)).replace(/\r?\n$/, '');
}

/** Calls an outside program, and comes back by the deadline whatever it and its children do. */
export async function callProgram([file, ...args]: [string, ...string[]], call: Invocation): Promise<ProgramReply> {
  const { execa } = await import('execa');
  const { env, cwd, timeoutMs, input = '' } = call;
  const child = execa(file, args, { env, extendEnv: false, cwd, input, detached: true, reject: false, buffer: false });
  const hangUp = (): void => {
    child.stdout?.destroy();
    child.stderr?.destroy();
  };

  // execa's own timeout ends only the child, and then waits on pipes that a grandchild may hold for ever.
  let stopped: string | undefined;
  const stop = (why: string): void => {
    stopped ??= why;
    // It may have just ended by itself.
    tryTo(() => child.pid && process.kill(-child.pid, 'SIGKILL'));
    hangUp();
  };
  const interrupt = (): void => stop('was interrupted');
  let timer = setTimeout(() => stop(`gave no answer in ${timeoutMs / 1000} s`), timeoutMs);
  call.signal?.addEventListener('abort', interrupt);
  if (call.signal?.aborted) interrupt();
  child.once('exit', () => {
    clearTimeout(timer);
    timer = setTimeout(hangUp, 1000);
  });

  const tooMuch = (): void => stop(`printed over ${LONGEST_REPLY / MB} MB, which is the most`);
  const [stdout, stderr] = [collect(child.stdout, tooMuch), collect(child.stderr, tooMuch)];

  const { exitCode, signal, code } = await child;
  clearTimeout(timer);
  call.signal?.removeEventListener('abort', interrupt);
  const ending = signal ? `was ended by ${signal}` : exitCode ? `exited ${exitCode}` : `could not be started (${code})`;
  const output = { stdout: stdout(), stderr: stderr() };
  if (stopped) return { ...output, failure: stopped };
  return { ...output, failure: exitCode === 0 ? undefined : ending, exitCode };
}
