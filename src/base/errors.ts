/** The exit codes that every command shares. */
export const EXIT = { done: 0, no: 1, usage: 2, fault: 3 } as const;

/** A problem that the operator can act on. It is printed without a stack trace. */
export class Problem extends Error {
  readonly exitCode: number;

  constructor(message: string, exitCode: number) {
    super(message);
    this.exitCode = exitCode;
  }
}

/** The request made sense, and the answer is no. */
export const refusal = (message: string): Problem => new Problem(message, EXIT.no);

/** The command line or the config is wrong. */
export const usageError = (message: string): Problem => new Problem(message, EXIT.usage);

/** The disk, a host or a model failed. */
export const fault = (message: string): Problem => new Problem(message, EXIT.fault);

/** A value, or the words for why there is none. `problem !== undefined` tells which, also after destructuring. */
export type Result<T> = { value: T; problem?: undefined } | { value?: undefined; problem: string };

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `ENOENT` or `SQLITE_BUSY` of a system error; empty for any other. */
export function codeOf(error: unknown): string {
  return error instanceof Error && 'code' in error ? String(error.code) : '';
}

/** Neither ours nor the system's, so a mistake in the code. */
export const isBug = (error: unknown): boolean => !(error instanceof Problem) && !codeOf(error);

/** Gives undefined if `work` throws anything at all. For a file, `ifPossible` is the choice that hides no bug. */
export function tryTo<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** Does one part of the upkeep. If the disk or a remote fails it, that joins `faults` and the other parts go on. */
export async function attempt<T>(faults: string[], part: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await part();
  } catch (error) {
    if (isBug(error)) throw error;
    faults.push(messageOf(error));
    return undefined;
  }
}

/** What was caught, if it is a `Problem`. Anything else is thrown on. */
export function asProblem(error: unknown): Problem {
  if (error instanceof Problem) return error;
  throw error;
}
