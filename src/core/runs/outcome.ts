// Whether a run succeeded. An exit code alone does not say: agents often fail and exit 0.
import type { AgentCli, UsageReport } from '../../adapters/agents/agent.ts';
import { codeOf } from '../../base/errors.ts';
import type { JobConfig } from '../../config/schema.ts';
import type { RunFinished } from './ledger.ts';
import { exitCodeOfSignal, exitCodeOfStop, type Stop } from './stop.ts';
import type { Supervised } from './supervise.ts';

type ExitFacts = Pick<Supervised, 'exit' | 'stop'> & {
  argv: readonly string[];
  settings: JobConfig;
  /** The output lines that matched `failWhen` and `idleWhen`. */
  failed?: string;
  idle?: string;
  /** The last one, since a script may retry. */
  report: UsageReport | undefined;
  /** The agents that it is known to start. */
  agents: readonly AgentCli[];
  /** The limit of money that it met. */
  capped: string | undefined;
  /** Why else the meter refused a call. */
  refused: string | undefined;
  /** The meter kept a call waiting for money that others held. */
  waited: boolean | undefined;
  lostOutput: string | undefined;
  /** Stderr, or stdout when that is empty. */
  lastWords: string;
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

export const failed = (error: string, exitCode = 0): RunOutcome => ({
  status: 'error',
  exitCode,
  error,
  passOn: exitCode || 1,
});

export function judge(evidence: ExitFacts): RunOutcome {
  const { exit, stop, settings, report, capped } = evidence;
  if (stop?.status === 'timeout' && evidence.waited) return stopped({ ...stop, error: `${stop.error}, ${WAITED}` });
  if (stop) return { ...stopped(stop), cause: stop.status === 'error' ? 'budget' : undefined };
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
  const byExit =
    !idleByCode &&
    codeMeansFailure(exitCode, settings) &&
    [ending, agentsError(evidence) ?? tellingLine(evidence.lastWords)].filter(Boolean).join(': ');
  const error = [
    evidence.refused,
    report?.failure,
    evidence.failed !== undefined && `its output matched failWhen: ${evidence.failed}`,
    byExit,
    report?.structured === false &&
      evidence.argv.some((word) => /(^|\s)--json-schema\b/.test(word)) &&
      `${report.agent?.name} ignored --json-schema and returned no structured output`,
    evidence.lostOutput && `its output could not be written: ${evidence.lostOutput}`,
  ].find((failure): failure is string => Boolean(failure));

  if (!error) return { status: 'ok', exitCode, idle: idle || undefined, passOn: exitCode };
  const spokeForItself = error === byExit && (!exit.signal || exit.signal === 'SIGPIPE');
  return { ...failed(error, exitCode), truncated: report?.truncated || undefined, spokeForItself };
}

/** A job that lists its failing codes passes on the others, except those by which a shell reports its own trouble. */
function codeMeansFailure(code: number, { failWhen }: JobConfig): boolean {
  return failWhen?.exitCodes ? failWhen.exitCodes.includes(code) || code >= CANNOT_EXECUTE_CODE : code !== 0;
}

/** An agent's real error is seldom its last line: retries, hints and stack traces follow it. */
const agentsError = ({ agents, lastWords }: ExitFacts): string | undefined =>
  agents.flatMap(({ errorLine }) => [...lastWords.matchAll(errorLine)].at(-1)?.[1]?.trim() || []).at(-1);

/** The line near the end that most looks like the cause, since stack traces and farewells often follow it. */
export function tellingLine(output: string): string | undefined {
  const lines = output
    .split('\n')
    .filter((line) => line.trim() !== '')
    .slice(-30);
  const alarming = (line: string): boolean => /^\S/.test(line) && /error|fail|fatal|denied|not found/i.test(line);
  return (lines.findLast(alarming) ?? lines.at(-1))?.trim();
}
