// Advice for the failures that have a well-known cause. It needs no model.
import type { FailureGroup } from './failures.ts';

type Rule = { cause: string; sign: RegExp; advice: string };

/** The first that matches is taken, so the more particular come first. */
const RULES: Rule[] = [
  {
    cause: 'missing command',
    sign: /command not found|: not found|^exit 127\b|spawn \S+ ENOENT/i,
    advice: 'Cron has a bare PATH. Give the full path, or set env.PATH; "loopkeeper doctor" checks each command.',
  },
  {
    cause: 'expired or missing key',
    sign: /api[ _-]?key|\b401\b|unauthori[sz]ed|authentication|(token|key|credentials?) (has |is )?(expired|invalid|revoked)|not logged in|its secret \w+ is not in/i,
    advice:
      'Renew the key or log in again, and check that the job gets it: in .env and its "secrets", or in the host\'s own settings.',
  },
  {
    cause: 'rate limit',
    sign: /rate.?limit|\b(429|529)\b|too many requests|overloaded|quota|usage limit/i,
    advice: 'Spread the schedules out, or give the jobs that share the account one "lock".',
  },
  {
    cause: 'denied tool',
    sign: /denied a tool|permission.denials|tool .{0,40}(denied|not allowed)/i,
    advice:
      'Nobody is there to approve a tool. Allow it with --allowedTools, or change the prompt so that it is not needed.',
  },
  {
    cause: 'delivery failure',
    sign: /deliver|channel is required|unsupported channel/i,
    advice:
      "The result had nowhere to go, though the work may have been done and paid for. Set the job's delivery channel, or turn delivery off.",
  },
  {
    cause: 'contended lock',
    sign: /file locked|database is locked|lock(ed)? .{0,20}time/i,
    advice: 'Several runs want the same session or file at once. Stagger them, or give each a session of its own.',
  },
  {
    cause: 'time limit',
    sign: /job execution timed out|command timed out|timed out at its limit|ran past its limit/i,
    advice: '"budget-audit" says whether a longer limit would help, or the job hangs.',
  },
];

export function ruleFor({ error, logTail }: FailureGroup): Rule | undefined {
  // The error speaks first, since a log mentions much that went well.
  return RULES.find(({ sign }) => sign.test(error)) ?? RULES.find(({ sign }) => sign.test(logTail.at(-1) ?? ''));
}
