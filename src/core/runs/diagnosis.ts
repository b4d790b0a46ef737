// What went wrong between an attempt and its model, from the best witness: the agent's report, the meter, or its words.
import type { AgentCli, UsageReport } from '../../adapters/agents/agent.ts';
import { AGENTS } from '../../adapters/agents/agents.ts';
import type { Outline } from '../../adapters/agents/command.ts';
import { unseenIn } from '../../adapters/agents/sdks.ts';
import { hasFallback, mayRepeat, startsOf } from '../../adapters/agents/starts.ts';
import { type CallFailure, causeOf } from '../../adapters/providers/failure.ts';
import { printable, tryJson } from '../../base/text.ts';
import type { Scanned } from './output/output-scan.ts';
import type { Sighted } from './sight.ts';

type Witnesses = {
  /** The last one, since a script may retry. */
  report: UsageReport | undefined;
  lastCall: Sighted['lastCall'];
  tails: Scanned['tails'];
  outline: Outline;
  /** What it prints is about this run, and not out of a file. */
  isOwnOutput: boolean;
};

/** With `fails`, the attempt has failed whatever its exit code. Without, this only explains a failure. */
export type Diagnosis = CallFailure & { fails?: boolean; agent?: AgentCli };

/** An error takes a line, and perhaps a hint or two. More is an answer that begins by quoting one. */
const ERROR_LINES = 3;

/** Hints and a script's farewell follow an agent's error. After more than that, the job had got over it. */
const LINES_AFTER_ERROR = 5;

const linesOf = (text: string): string[] =>
  printable(text)
    .split('\n')
    .filter((line) => line.trim() !== '');

const said = (message: string, agent?: AgentCli): Diagnosis => ({ message, cause: causeOf(message), agent });

const fallsBack = (agent: AgentCli | undefined, { text, agents }: Outline): boolean =>
  agent !== undefined && hasFallback(agent, text, agents);

/** Its model failed it, so another agent ran in its place. That one decides, though it printed no report. */
export const wasOvertaken = (report: UsageReport | undefined, outline: Outline): boolean =>
  Boolean(report?.failure && report.lastCall) && fallsBack(report?.agent, outline);

/** `jq .result` prints the answer as a JSON string. */
const unquoted = (line: string): string => (line.startsWith('"') ? String(tryJson(line) ?? line) : line);

/** The job is one command, so all that it prints is its agent's. */
const isAlone = ({ text }: Outline): boolean => !/[;&|\n]/.test(text.replaceAll('>&', ''));

/** No later start of the agent, and nothing after `||`, can have made up for its failure. */
function hasOneChance(agent: AgentCli, { text, agents }: Outline): boolean {
  const [first, ...more] = agents.length === 1 && !mayRepeat(text) ? startsOf(agent, text) : [];
  return first !== undefined && more.length === 0 && !first.command.endsWith('||');
}

/** How an agent words an error in full. An answer that mentions one seldom has this. */
const IN_FULL = / \u00b7 |\{"type":"error"|server-side issue/;

/**
 * An error in place of the answer: all that it printed, or else one in full among a script's own lines. Lines may follow a
 * spent quota or a dead login. After any other error they may be the answer to a second try.
 */
function errorAnswer({ tails, outline, isOwnOutput }: Witnesses): Diagnosis | undefined {
  const lines = linesOf(tails[1].trim() || tails[2]).map(unquoted);
  const [first = '', last = ''] = [lines[0], lines.at(-1)];
  if (lines.length === 0 || (!isOwnOutput && !outline.text.includes(first))) return undefined;
  const whose = (line: string): AgentCli | undefined =>
    AGENTS.find((agent) => agent.errorAnswer?.test(line) && !fallsBack(agent, outline));
  const isWhole = lines.length === 1 || lines.every(whose) || (lines.length <= ERROR_LINES && /^Unknown/.test(first));
  if (isWhole && whose(first)) return { ...said(whose(last) ? last : first, whose(first)), fails: true };
  const line = lines.slice(-1 - LINES_AFTER_ERROR).findLast(whose) ?? '';
  const agent = whose(line);
  if (!agent) return undefined;
  const found = said(line, agent);
  const isLasting = found.cause === 'quota' || found.cause === 'auth';
  const isScript = !isAlone(outline);
  const isFinal = line === last ? isLasting || isScript : isLasting && isScript && hasOneChance(agent, outline);
  const fails = isFinal && outline.agents.includes(agent) && IN_FULL.test(line);
  return fails || line === last ? { ...found, fails } : undefined;
}

/** Stderr comes last and wins, unless it has no agent's error: a harmless warning there must not hide one on stdout. */
function errorLine({ tails, outline }: Witnesses): Diagnosis | undefined {
  const found = [tails[1], tails[2]].flatMap((raw) =>
    outline.agents.flatMap((agent) => {
      const text = printable(raw);
      const match = [...text.matchAll(agent.errorLine)].at(-1);
      const later = match ? (text.slice(match.index).match(/\n\S/g)?.length ?? 0) : Infinity;
      const words = match?.[1]?.trim();
      if (!words || later > LINES_AFTER_ERROR) return [];
      const line = raw.split('\n').findLast((each) => printable(each).includes(words)) ?? '';
      return isAlone(outline) || (agent.ownError?.test(line) ?? true) ? said(words, agent) : [];
    }),
  );
  return found.at(-1);
}

/** A script that uses an SDK calls other services too, and their errors say nothing of the model's account. */
const SDK_ERROR =
  /\b(?:anthropic|openai|genai|litellm|openrouter)\.|\b(?:API\w{0,20}|Api|Authentication|PermissionDenied|RateLimit|InternalServer|Overloaded)Error\b/;

/** An SDK's exception, or the words of one of our own loops. */
function thrown({ tails, outline }: Witnesses): Diagnosis | undefined {
  const line = tellingLine(tails[2].trim() || tails[1]);
  if (!line) return undefined;
  const isModels = OWN_CALL.test(line) || (SDK_ERROR.test(line) && unseenIn(outline.text).length > 0);
  return isModels ? said(line) : undefined;
}

/** How one of our loops says that its model failed it. */
export const OWN_CALL = /The call to \S+ failed: /;

export function diagnose(witnesses: Witnesses): Diagnosis | undefined {
  const { report, lastCall } = witnesses;
  const failure = lastCall?.failure;
  // The agent has the provider's words, and the meter its status and its headers.
  const withMeter = (told: Diagnosis): Diagnosis => ({
    ...told,
    cause: told.cause === 'quota' ? told.cause : (failure?.cause ?? told.cause),
    retryAfterMs: failure?.retryAfterMs ?? told.retryAfterMs,
    fails: told.fails || failure !== undefined,
  });
  if (report?.failure)
    return withMeter({ ...report.lastCall, message: report.failure, agent: report.agent, fails: true });
  // An answer may quote an error. That the model did answer, or that the agent says it succeeded, shows it to be one.
  if ((lastCall || report?.partial === false) && !failure) return undefined;
  const retried = report?.lastCall && { ...report.lastCall, agent: report.agent };
  const told = errorAnswer(witnesses) ?? errorLine(witnesses) ?? retried;
  if (told) return withMeter(told);
  return failure ? withMeter({ message: `its last call to the model failed (${failure.message})` }) : thrown(witnesses);
}

/** What an agent's own events say has been read already, and their keys, such as `is_error`, only look alarming. */
const isEvent = (line: string): boolean =>
  /^\[?\{/.test(line) && /"(?:session_id|sessionID|thread_id)"|"type":"(?:item|turn)\./.test(line);

/** The line near the end that most looks like the cause, since stack traces and farewells often follow it. */
export function tellingLine(output: string): string | undefined {
  const lines = output
    .split('\n')
    .filter((line) => line.trim() !== '' && !isEvent(line))
    .slice(-30);
  const alarming = (line: string): boolean => /^\S/.test(line) && /error|fail|fatal|denied|not found/i.test(line);
  return (lines.findLast(alarming) ?? lines.at(-1))?.trim();
}
