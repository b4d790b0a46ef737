// What a run used and cost, from Claude Code's results or from JSON that the job writes.

import { type ClaudeResult, claudeReader } from '../adapters/claude-code/output.ts';
import { roundUsd } from '../store/format.ts';
import type { RunFinished, Usage } from '../store/ledgers/runs.ts';
import { isRecord, jsonLines, oneLine, tryJson } from '../store/text.ts';

/** One model call, or one job's total. */
export type Call = Pick<ClaudeResult, 'usage' | 'costUsd'> & Partial<ClaudeResult>;

export type Metered = Pick<RunFinished, 'usage' | 'session'> & { costUsd?: number };

const COUNTS = ['inputTokens', 'outputTokens', 'cacheReadTokens', 'cacheWriteTokens', 'turns'] as const;

/** Our names, and those of the APIs whose replies a job is likely to pass on as they are. */
const SPELLINGS = {
  costUsd: ['costUsd', 'cost_usd', 'total_cost_usd', 'totalCostUsd', 'cost', 'usd'],
  inputTokens: ['inputTokens', 'input_tokens', 'prompt_tokens'],
  outputTokens: ['outputTokens', 'output_tokens', 'completion_tokens'],
  cacheReadTokens: ['cacheReadTokens', 'cache_read_tokens', 'cache_read_input_tokens'],
  cacheWriteTokens: ['cacheWriteTokens', 'cache_write_tokens', 'cache_creation_input_tokens'],
  turns: ['turns'],
};

/** Reads one usage record, or says what is wrong with it. */
export function readCall(value: unknown): Call | string {
  if (!isRecord(value)) return 'this is not a JSON object';
  const claude = claudeReader();
  claude.event(value);
  if (claude.results[0]) return claude.results[0];

  const fields = { ...(isRecord(value.usage) ? value.usage : {}), ...value };
  const numbers: Partial<Record<keyof typeof SPELLINGS, number>> = {};
  for (const [name, spellings] of Object.entries(SPELLINGS)) {
    const key = spellings.find((spelling) => fields[spelling] !== undefined && fields[spelling] !== null);
    if (key === undefined) continue;
    const given = fields[key];
    const amount = typeof given === 'string' && /^\d*\.?\d+$/.test(given) ? Number(given) : given;
    if (typeof amount !== 'number' || !Number.isFinite(amount) || amount < 0) {
      return `${key} must be a number, 0 or more, not ${oneLine(JSON.stringify(given), 40)}`;
    }
    numbers[name as keyof typeof SPELLINGS] = amount;
  }
  if (Object.keys(numbers).length === 0) return 'it has none of costUsd, inputTokens and outputTokens';
  const { costUsd, ...counts } = numbers;
  return { costUsd, usage: { model: typeof fields.model === 'string' ? fields.model : undefined, ...counts } };
}

/** Reads a usage file: one JSON value, or one a line. `problems` are `line: cause`. */
export function readCalls(text: string): { calls: Call[]; problems: string[] } {
  const whole = tryJson(text);
  const rows = whole === undefined ? jsonLines(text) : [whole].flat().map((value) => ({ line: 1, value }));
  const read = rows.map(({ line, value }) => ({ line, call: readCall(value) }));
  return {
    calls: read.flatMap(({ call }) => (typeof call === 'string' ? [] : [call])),
    problems: read.flatMap(({ line, call }) => (typeof call === 'string' ? [`${line}: ${call}`] : [])),
  };
}

/** The calls from a job's output and from its usage file, counting once what it has put in both. */
export function combine(printed: readonly Call[], written: readonly Call[]): Call[] {
  if (printed.length === 0) return [...written];
  const costs = printed.map(({ costUsd = 0 }) => costUsd);
  const repeats = [...costs, costs.reduce((a, b) => a + b)].map(roundUsd);
  return [
    ...printed,
    ...written.filter(({ costUsd }) => costUsd !== undefined && !repeats.includes(roundUsd(costUsd))),
  ];
}

/** Adds up the calls of the run `run`. `lastOf` gives the last run on record that used a session. */
export function meter(
  calls: readonly Call[],
  run: string,
  lastOf: (session: string) => RunFinished | undefined,
): Metered {
  const totals = new Map<string, number>();
  const metered: Metered = {};
  const usage: Usage = {};
  for (const { session, cumulative, costUsd, usage: used } of calls) {
    const last = session === undefined ? undefined : lastOf(session);
    if (costUsd !== undefined) metered.costUsd ??= 0;
    // The output of a job that this one wraps passes through it, and that job has been charged already.
    if (last?.parent === run) continue;
    if (used.model) usage.model = oneLine(used.model, 100);
    for (const key of COUNTS) if (used[key] !== undefined) usage[key] = (usage[key] ?? 0) + used[key];
    if (costUsd === undefined) continue;
    const before = session && cumulative ? (totals.get(session) ?? last?.session?.totalUsd ?? 0) : 0;
    metered.costUsd = (metered.costUsd ?? 0) + (costUsd > before ? costUsd - before : costUsd);
    if (!session) continue;
    totals.set(session, costUsd);
    metered.session = { id: oneLine(session, 100), totalUsd: costUsd };
  }
  if (calls.length > 1) usage.turns = Math.max(usage.turns ?? 0, calls.length);
  return Object.keys(usage).length > 0 ? { ...metered, usage } : metered;
}
