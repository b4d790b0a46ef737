// What a job says that it used, in a file of JSON: our own few fields, an API's reply as it came, or an agent's output.

import type { UsageReport } from '../../adapters/agents/agent.ts';
import { outputReader } from '../../adapters/agents/output.ts';
import { messageOf, type Result } from '../../base/errors.ts';
import { MB, readRange, sizeOf } from '../../base/files.ts';
import { fields, isRecord, jsonLines, oneLine, scalarText, tryJson } from '../../base/text.ts';

const LARGEST_USAGE = 16 * MB;

/** Our names, and those of the APIs whose replies a job is likely to pass on as they are. */
const SPELLINGS = {
  costUsd: ['costUsd', 'cost_usd', 'total_cost_usd', 'totalCostUsd', 'cost', 'usd'],
  inputTokens: ['inputTokens', 'input_tokens', 'prompt_tokens', 'promptTokenCount', 'prompt_token_count'],
  outputTokens: [
    'outputTokens',
    'output_tokens',
    'completion_tokens',
    'candidatesTokenCount',
    'candidates_token_count',
  ],
  cacheReadTokens: ['cacheReadTokens', 'cache_read_tokens', 'cache_read_input_tokens'],
  cacheWriteTokens: ['cacheWriteTokens', 'cache_write_tokens', 'cache_creation_input_tokens'],
  cacheWriteHourTokens: ['cacheWriteHourTokens', 'ephemeral_1h_input_tokens'],
  webSearches: ['webSearches', 'web_search_requests'],
  turns: ['turns'],
  /** Under these names, the cached tokens are a part of the input. */
  cached: ['cached_tokens', 'cached_input_tokens', 'cachedContentTokenCount', 'cached_content_token_count'],
  thoughts: ['thoughtsTokenCount', 'thoughts_token_count'],
};

const DETAILS = ['prompt_tokens_details', 'input_tokens_details', 'cache_creation', 'server_tool_use'];

/** Reads one record in our fields or an API's. */
function readRecord(value: unknown): Result<UsageReport> {
  if (!isRecord(value)) return { problem: 'this is not a JSON object' };
  const top = { ...fields(value.usage ?? value.usageMetadata ?? value.usage_metadata), ...value };
  const all = Object.assign({}, ...DETAILS.map((key) => fields(top[key])), top);
  const numbers: Partial<Record<keyof typeof SPELLINGS, number>> = {};
  for (const [name, spellings] of Object.entries(SPELLINGS)) {
    const key = spellings.find((spelling) => all[spelling] !== undefined && all[spelling] !== null);
    if (key === undefined) continue;
    const given = all[key];
    const amount = typeof given === 'string' && /^\d*\.?\d+$/.test(given) ? Number(given) : given;
    if (typeof amount !== 'number' || !Number.isFinite(amount) || amount < 0) {
      return { problem: `${key} must be a number, 0 or more, not ${oneLine(JSON.stringify(given), 40)}` };
    }
    numbers[name as keyof typeof SPELLINGS] = amount;
  }
  if (Object.keys(numbers).length === 0) return { problem: 'it has none of costUsd, inputTokens and outputTokens' };
  const { costUsd, cached, thoughts, ...counts } = numbers;
  if (thoughts) counts.outputTokens = (counts.outputTokens ?? 0) + thoughts;
  if (cached) {
    counts.inputTokens = Math.max(0, (counts.inputTokens ?? 0) - cached - (counts.cacheWriteTokens ?? 0));
    counts.cacheReadTokens = cached;
  }
  const model = scalarText(top.model ?? top.modelVersion ?? top.model_version);
  return { value: { costUsd, usage: [{ model, ...counts }] } };
}

/** Reads one value by itself: an agent's result, or a record. */
export function readReport(value: unknown): Result<UsageReport> {
  const reader = outputReader();
  if (isRecord(value)) reader.event(value);
  const [report] = reader.reports();
  return report ? { value: report } : readRecord(value);
}

/** `problem` is the first line that could not be read, so that some of what the job used is missing. */
export type Written = { reports: UsageReport[]; problem?: string };

/** What is left of a provider's error after `jq '{model, usage}'`, or all of it. That call cost nothing. */
const isRefusal = (value: unknown): boolean =>
  isRecord(value) && (value.usage === null || Boolean(value.error)) && !readRecord(value).value;

/** Replies that were appended as they came may each have many lines, or no line end between them. */
function valuesIn(text: string): { line: number; value: unknown }[] {
  const rows = jsonLines(text);
  if (rows.every(({ value }) => value !== undefined && typeof value === 'object')) return rows;
  const values: unknown[] = [];
  let [depth, from] = [0, 0];
  for (const { 0: token, index } of text.matchAll(/"[^"\\\n]*(?:\\.[^"\\\n]*)*"|[{}[\]]/g)) {
    if (token === '{' || token === '[') depth += 1;
    else if (token.length === 1 && --depth === 0) {
      values.push(tryJson(text.slice(from, index + 1)));
      from = index + 1;
    }
  }
  const isWhole = text.slice(from).trim() === '' && !values.includes(undefined);
  return isWhole ? values.map((value, i) => ({ line: i + 1, value })) : rows;
}

/** Reads the text of a usage file: JSON values, one after another. */
export function readReports(text: string): Written {
  const whole = tryJson(text);
  const rows = whole === undefined ? valuesIn(text) : [whole].flat().map((value) => ({ line: 1, value }));
  const reader = outputReader();
  for (const { value } of rows) reader.event(value);
  const agents = reader.reports();
  // An agent's stream has many kinds of event, and the usage in them is in its report already.
  const isEvent = (value: unknown): boolean =>
    agents.length > 0 &&
    isRecord(value) &&
    ('stats' in value || ('type' in value && value.type !== 'message') || !('model' in value || 'costUsd' in value));
  const read = rows.flatMap(({ line, value }) =>
    isEvent(value) || isRefusal(value) ? [] : { line, ...readRecord(value) },
  );
  const bad = read.find(({ problem }) => problem);
  return {
    reports: [...agents, ...read.flatMap(({ value }) => value ?? [])],
    problem: bad && `${bad.line}: ${bad.problem}`,
  };
}

/** Reads a usage file from a byte offset on. */
export function readUsage(file: string, from = 0): Written {
  try {
    const length = sizeOf(file) - from;
    if (length > LARGEST_USAGE) return { reports: [], problem: `${file} has over ${LARGEST_USAGE / MB} MB` };
    const { reports, problem } = readReports(length > 0 ? new TextDecoder().decode(readRange(file, from, length)) : '');
    return { reports, problem: problem && `${file}:${problem}` };
  } catch (error) {
    return { reports: [], problem: messageOf(error) };
  }
}
