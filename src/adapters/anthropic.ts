// The Messages API through Anthropic's SDK, or any server that speaks it.
import type Anthropic from '@anthropic-ai/sdk';
import { codeOf, messageOf } from '../store/errors.ts';
import { isRecord, oneLine, scalarText } from '../store/text.ts';
import { answerIn, type Backend, type ModelReply, type ModelRequest } from './model.ts';

export const DEFAULT_BASE_URL = 'https://api.anthropic.com';

const STOPS: Record<string, (request: ModelRequest) => string> = {
  max_tokens: ({ maxOutputTokens }) =>
    `its reply was cut at ${maxOutputTokens} tokens. Raise the loop's maxOutputTokens`,
  refusal: () => 'it refused the request',
  model_context_window_exceeded: () => 'the prompt does not fit its context window',
  schema_enforcement_failed: () => 'it could not keep its reply to the schema',
};

const STATUSES: Record<number, string> = {
  401: 'the API key was rejected. Check ANTHROPIC_API_KEY',
  403: 'the API key may not do this',
  404: 'the model or the address is unknown. Check model.name and model.baseUrl',
  429: 'the rate limit was reached',
  529: 'the API is overloaded',
};

export function anthropicBackend(apiKey: string, baseURL: string): Backend {
  return async (request) => {
    const { default: Client, APIError } = await import('@anthropic-ai/sdk');
    // Left to itself, the SDK takes its key and address from the machine, and obeys a retry-after of any length.
    const client = new Client({ apiKey, baseURL, timeout: request.timeoutMs, logLevel: 'off', openTelemetry: false });
    const deadline = AbortSignal.timeout(request.timeoutMs);
    const signal = request.signal ? AbortSignal.any([deadline, request.signal]) : deadline;
    try {
      // Recent models reject temperature, a prefill, a forced tool and explicit thinking, so none is sent.
      const body: Anthropic.MessageCreateParamsNonStreaming = {
        model: request.model,
        max_tokens: request.maxOutputTokens,
        system: request.system,
        messages: [{ role: 'user', content: request.prompt }],
        output_config: { format: { type: 'json_schema', schema: request.schema } },
      };
      return readMessage(await client.messages.create(body, { signal }), request);
    } catch (error) {
      if (deadline.aborted) return { failure: `it gave no answer in ${request.timeoutMs / 1000} s` };
      if (signal.aborted) return { failure: 'the call was interrupted' };
      if (error instanceof APIError && error.status) {
        const detail =
          isRecord(error.error) && isRecord(error.error.error) ? scalarText(error.error.error.message) : '';
        const meaning = STATUSES[error.status] ?? 'the API returned an error';
        return { failure: `${meaning} (${error.status}${detail ? `: ${oneLine(detail, 200)}` : ''})`, costUsd: 0 };
      }
      const code = connectionCode(error);
      const neverSent = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN'].includes(code);
      const cause = code ? `cannot be reached (${code})` : `gave no usable answer (${oneLine(messageOf(error), 100)})`;
      return { failure: `${new URL(baseURL).host} ${cause}`, costUsd: neverSent ? 0 : undefined };
    }
  };
}

const connectionCode = (error: unknown): string =>
  error instanceof Error ? codeOf(error) || connectionCode(error.cause) : '';

/** A compatible server may leave anything out, so nothing about the message is taken on trust. */
function readMessage(message: Partial<Anthropic.Message> | string | null, request: ModelRequest): ModelReply {
  if (!isRecord(message) || !Array.isArray(message.content)) return { failure: 'its answer is not a message' };
  const { content, stop_reason: stop, usage: used } = message as Anthropic.Message;
  const tokens = (count: unknown): number | undefined => (typeof count === 'number' && count >= 0 ? count : undefined);
  const usage = {
    model: request.model,
    inputTokens: tokens(used?.input_tokens),
    outputTokens: tokens(used?.output_tokens),
    cacheReadTokens: tokens(used?.cache_read_input_tokens),
    cacheWriteTokens: tokens(used?.cache_creation_input_tokens),
  };
  if (stop && stop !== 'end_turn' && stop !== 'stop_sequence') {
    return {
      usage,
      failure: Object.hasOwn(STOPS, stop)
        ? (STOPS[stop]?.(request) ?? '')
        : `it stopped early (${oneLine(String(stop), 40)})`,
    };
  }
  // Thinking blocks may come first.
  return { usage, ...answerIn(content.map((block) => (block?.type === 'text' ? block.text : '')).join('')) };
}
