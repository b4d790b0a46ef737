// Reads what `claude -p` prints with `--output-format json` or `stream-json`.
import type { Usage } from '../../store/ledgers/runs.ts';
import { isRecord, scalarText, tryJson } from '../../store/text.ts';

export type ClaudeResult = {
  usage: Usage;
  costUsd: number | undefined;
  session: string | undefined;
  /** The cost covers more tokens than this call used, as it does after `--resume`. */
  cumulative: boolean;
  /** Why the call failed, whatever its exit code. */
  failure: string | undefined;
  truncated: boolean;
  structured: boolean;
  /** The structured output, or else the result's text. */
  output: unknown;
};

export type ClaudeReader = {
  /** Takes whole lines of output. What is not Claude Code's is passed over. */
  lines(block: Buffer): void;
  /** Takes one parsed event, or an array of them. */
  event(value: unknown): void;
  results: ClaudeResult[];
};

type Fields = Record<string, unknown>;

const fields = (value: unknown): Fields => (isRecord(value) ? value : {});
const amount = (value: unknown): number | undefined => (typeof value === 'number' && value >= 0 ? value : undefined);
const words = (value: unknown): string => scalarText(value) ?? '';
const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export function claudeReader(): ClaudeReader {
  const results: ClaudeResult[] = [];
  let lastReplyWasCut = false;

  function event(value: unknown): void {
    for (const item of (Array.isArray(value) ? value : [value]).map(fields)) {
      // Claude Code answers a cut reply with a turn of its own. A later tool result means that it recovered.
      if (item.type === 'user' && !item.parent_tool_use_id) {
        lastReplyWasCut =
          item.isSynthetic === true && JSON.stringify(item.message ?? '').includes('Output token limit hit');
      } else if (item.type === 'result' && ('total_cost_usd' in item || 'is_error' in item)) {
        results.push(readResult(item, lastReplyWasCut));
        lastReplyWasCut = false;
      }
    }
  }

  function lines(block: Buffer): void {
    if (!block.includes('"type"')) return;
    for (const line of block.toString('utf8').split('\n')) {
      if (/"type": ?"(result|user)"/.test(line)) event(tryJson(line) ?? tryJson(line.slice(line.indexOf('{'))));
    }
  }

  return { lines, event, results };
}

function readResult(result: Fields, sawCut: boolean): ClaudeResult {
  const usage = fields(result.usage);
  const models = Object.entries(fields(result.modelUsage))
    .map(([model, used]) => ({ model, output: amount(fields(used).outputTokens) ?? 0 }))
    .sort((a, b) => b.output - a.output);
  const outputTokens = amount(usage.output_tokens);
  const turns = amount(result.num_turns);
  // Plain `json` has no record of a cut. The one trace is a result that begins in mid-sentence.
  const resumesMidSentence = (turns ?? 0) > 1 && /^ \S/.test(words(result.result));
  const truncated = result.api_error === 'max_output_tokens' || sawCut || resumesMidSentence;
  return {
    usage: {
      model: models[0]?.model,
      inputTokens: amount(usage.input_tokens),
      outputTokens,
      cacheReadTokens: amount(usage.cache_read_input_tokens),
      cacheWriteTokens: amount(usage.cache_creation_input_tokens),
      turns,
    },
    costUsd: amount(result.total_cost_usd),
    session: typeof result.session_id === 'string' ? result.session_id : undefined,
    cumulative: models.reduce((sum, { output }) => sum + output, 0) > (outputTokens ?? Number.POSITIVE_INFINITY),
    failure: failureOf(result, truncated),
    truncated,
    structured: result.structured_output !== undefined,
    output: result.structured_output ?? words(result.result),
  };
}

function failureOf(result: Fields, truncated: boolean): string | undefined {
  const text = typeof result.result === 'string' ? result.result.trim() : undefined;
  if (result.is_error === true || words(result.subtype).startsWith('error')) {
    return `Claude Code: ${text || list(result.errors).map(words).join('; ') || words(result.subtype)}`;
  }
  const denied = new Set(list(result.permission_denials).map((denial) => words(fields(denial).tool_name)));
  if (denied.size > 0) return `Claude Code was denied a tool: ${[...denied].join(', ')}`;
  if (truncated) return "Claude Code's reply was cut at the output token limit, and the result holds only the rest";
  return text === '' && result.structured_output === undefined ? 'Claude Code returned an empty result' : undefined;
}
