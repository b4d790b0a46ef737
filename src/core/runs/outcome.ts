// Whether an attempt succeeded, and if not why. An exit code alone does not say: agents often fail and exit 0.

import { codeOf } from '../../base/errors.ts';
import { errorsRedirectedBy } from '../../base/shell.ts';
import { joinPresent } from '../../base/text.ts';
import type { JobConfig } from '../../config/schema.ts';
import type { Spent } from '../money/spending.ts';
import { type Diagnosis, tellingLine } from './diagnosis.ts';
import type { RunFinished, Stuck } from './events.ts';
import { causesOf, type Scanned } from './output/output-scan.ts';
import { exitCodeOfSignal, exitCodeOfStop, type Stop } from './stop.ts';
import type { Supervised } from './supervise.ts';

type ExitFacts = Pick<Supervised, 'exit' | 'stop'> &
  Scanned &
  Pick<Spent, 'report' | 'capped' | 'refused' | 'waited'> & {
    argv: readonly string[];
    settings: JobConfig;
    diagnosis: Diagnosis | undefined;
    /** How it was stuck as it ended. */
    stuck: Stuck | undefined;
    lostOutput: string | undefined;
  };

export type RunOutcome = Pick<RunFinished, 'status' | 'idle' | 'error' | 'cause' | 'truncated' | 'exitCode'> & {
  /** What `loop-run` exits with. */
  passOn: number;
  /** It failed only by how it exited, so its own output has said all that we could. */
  spokeForItself?: boolean;
};

const WAITED = 'after its calls had waited for money that other calls or runs held';

const CANNOT_EXECUTE_CODE = 126;
const NOT_FOUND_CODE = 127;

export const stopped = (stop: Stop): RunOutcome => ({
  status: stop.status,
  error: stop.error,
  passOn: exitCodeOfStop(stop),
});

const SHELL_CODES: Record<number, string> = {
  [CANNOT_EXECUTE_CODE]: 'from a shell, that means that a program could not be run',
  [NOT_FOUND_CODE]: 'from a shell, that means that a program was not found',
};

/** What can be said of a failure that printed nothing. */
function inPlaceOfOutput({ argv }: ExitFacts, exitCode: number): string {
  const redirection = /sh$/.test(argv[0] ?? '') && argv.at(-2) === '-c' && errorsRedirectedBy(argv.at(-1) ?? '');
  return joinPresent('; ', [SHELL_CODES[exitCode], redirection && `its command sends its output away: ${redirection}`]);
}

export const failed = (error: string, exitCode = 0): RunOutcome => ({
  status: 'error',
  exitCode,
  error,
  passOn: exitCode || 1,
});

/** A time limit ends whatever else is wrong, and that is what the operator and the tuner have to know. */
function judgeStop(stop: Stop, { capped, waited, stuck, diagnosis }: ExitFacts): RunOutcome {
  const after = (why: string | undefined, cause?: RunOutcome['cause']): RunOutcome => ({
    ...stopped({ ...stop, error: why ? `${stop.error}${why}` : stop.error }),
    cause,
  });
  if (stop.status === 'cancelled') return stopped(stop);
  if (stop.cause === 'budget' || capped) return after(stop.cause === 'budget' ? undefined : `; ${capped}`, 'budget');
  // An agent that waits to try a call again is silent, and the call is the reason.
  if (diagnosis?.cause && stuck?.cause !== 'repeating') return after(`; ${diagnosis.message}`, diagnosis.cause);
  if (stop.cause) return after(undefined, stop.cause);
  return stuck ? after(`; ${stuck.reason}`, stuck.cause) : after(waited ? `, ${WAITED}` : undefined);
}

export function judge(evidence: ExitFacts): RunOutcome {
  const { exit, stop, settings, report, capped, diagnosis, mapped, tails } = evidence;
  if (stop) return judgeStop(stop, evidence);
  if ('unstarted' in exit) {
    const missing = codeOf(exit.unstarted) === 'ENOENT';
    const cause = missing ? 'command not found' : `cannot be run (${codeOf(exit.unstarted) || exit.unstarted.message})`;
    const exitCode = missing ? NOT_FOUND_CODE : CANNOT_EXECUTE_CODE;
    return failed(`${evidence.argv[0]}: ${cause}`, exitCode);
  }

  const exitCode = exit.signal ? exitCodeOfSignal(exit.signal) : (exit.code ?? 0);
  if (capped) return { ...failed(capped, exitCode), cause: 'budget' };
  const idleByCode = settings.idleWhen?.exitCodes?.includes(exitCode) ?? false;
  const idle = idleByCode || evidence.idle !== undefined;
  const ending = exit.signal ? `killed by ${exit.signal}` : `exit ${exitCode}`;
  const words =
    mapped?.line ??
    diagnosis?.message ??
    tellingLine(tails[2].trim() || tails[1]) ??
    inPlaceOfOutput(evidence, exitCode);
  const byExit = !idleByCode && codeMeansFailure(exitCode, settings) && [ending, words].filter(Boolean).join(': ');
  const error = [
    evidence.refused,
    report?.failure,
    evidence.failed !== undefined && `its output matched failWhen: ${evidence.failed}`,
    byExit,
    diagnosis?.fails && diagnosis.message,
    report?.structured === false &&
      evidence.argv.some((word) => /(^|\s)--json-schema\b/.test(word)) &&
      `${report.agent?.name} ignored --json-schema and returned no structured output`,
    evidence.lostOutput && `its output could not be written: ${evidence.lostOutput}`,
  ].find((failure): failure is string => Boolean(failure));

  if (!error) return { status: 'ok', exitCode, idle: idle || undefined, passOn: exitCode };
  const spokeForItself = error === byExit && (!exit.signal || exit.signal === 'SIGPIPE');
  const [byCode] = causesOf(settings).find(([, signs]) => signs?.exitCodes?.includes(exitCode)) ?? [];
  const cause = evidence.refused ? undefined : (byCode ?? mapped?.cause ?? diagnosis?.cause ?? evidence.stuck?.cause);
  return { ...failed(error, exitCode), cause, truncated: report?.truncated || undefined, spokeForItself };
}

/** A job that lists its failing codes passes on the others, except those by which a shell reports its own trouble. */
function codeMeansFailure(code: number, { failWhen }: JobConfig): boolean {
  return failWhen?.exitCodes ? failWhen.exitCodes.includes(code) || code >= CANNOT_EXECUTE_CODE : code !== 0;
}
