// What went wrong, as an HTTP status beside the message and the exit code that a command would have given.
import type { Context } from 'hono';
import { EXIT, isBug, messageOf, Problem } from '../../base/errors.ts';
import { printable } from '../../base/text.ts';

export const API = '/api/v1';

type ErrorStatus = 400 | 401 | 403 | 404 | 405 | 409 | 413 | 415 | 429 | 500 | 503;

export class HttpProblem extends Problem {
  readonly status: ErrorStatus;
  /** What can be given in spite of it. */
  readonly partial?: object;

  constructor(status: ErrorStatus, message: string, exitCode?: number) {
    super(message, exitCode ?? (status >= 500 ? EXIT.fault : status === 409 ? EXIT.no : EXIT.usage));
    this.status = status;
  }
}

export type Failure = { status: ErrorStatus; error: string; exitCode: number; partial?: object };

export function failureOf(thrown: unknown): Failure {
  const exitCode = thrown instanceof Problem ? thrown.exitCode : EXIT.fault;
  const usual = exitCode === EXIT.no ? 409 : exitCode === EXIT.usage ? 400 : 500;
  const error = printable(isBug(thrown) ? `loopkeeper has a bug: ${messageOf(thrown)}` : messageOf(thrown));
  const { status = usual, partial } = thrown instanceof HttpProblem ? thrown : {};
  return { status, error, exitCode, partial };
}

/** The request gave up waiting for the write lock. */
export const isLockedOut = (thrown: unknown): boolean => failureOf(thrown).status === 503;

export function setFailureHeaders(c: Context, status: ErrorStatus): void {
  if (status === 401) c.header('WWW-Authenticate', 'Bearer realm="loopkeeper"');
  if (status === 429 || status === 503) c.header('Retry-After', '5');
}

/** JSON for a program, and plain text for a browser that was asking for a page. */
export function answerFailure(c: Context, { status, error, exitCode, partial }: Failure): Response {
  setFailureHeaders(c, status);
  return c.req.path.startsWith('/api/')
    ? c.json({ ...partial, error, exitCode }, status)
    : c.text(`${error}\n`, status);
}
