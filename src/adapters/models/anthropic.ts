// The Messages API through Anthropic's SDK, or any server that speaks it.
import type Anthropic from '@anthropic-ai/sdk';
import { codeOf, messageOf } from '../../base/errors.ts';
import { isRecord, oneLine, scalarText } from '../../base/text.ts';
import { MODEL } from '../../config/keys/services.ts';
import { answerIn, type Backend, type CallSettings, type Reply, type Turn } from './model.ts';

type Blocks = Anthropic.ContentBlock[];
type Body = Omit<Anthropic.MessageCreateParamsNonStreaming, 'model' | 'max_tokens' | 'system'>;

const GOOD_STOPS = ['end_turn', 'stop_sequence', 'tool_use'];

const STOPS: Record<string, (call: CallSettings) => string> = {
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

/** Ollama and llama.cpp drop the request's format without a word, so any server but Anthropic's is told it as well. */
const withSchema = (system: string, schema: object): string =>
  `${system}\n\nAnswer with one JSON value and nothing else. It must fit this JSON Schema:\n${JSON.stringify(schema)}`;

export function anthropicBackend(apiKey: string, baseURL: string): Backend {
  async function send(call: CallSettings, body: Body): Promise<Reply<Blocks>> {
    const { APIError, clientFor } = await import('./anthropic-client.ts');
    const client = clientFor(apiKey, baseURL, call.timeoutMs);
    const deadline = AbortSignal.timeout(call.timeoutMs);
    const signal = call.signal ? AbortSignal.any([deadline, call.signal]) : deadline;
    try {
      // Recent models reject temperature, a prefill, a forced tool and explicit thinking, so none is sent.
      const whole = { model: call.model, max_tokens: call.maxOutputTokens, system: call.system, ...body };
      return readMessage(await client.messages.create(whole, { signal }), call);
    } catch (error) {
      if (deadline.aborted) return { failure: `it gave no answer in ${call.timeoutMs / 1000} s` };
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
  }

  return {
    async ask({ prompt, schema, ...call }) {
      const system = baseURL === MODEL.defaults.baseUrl ? call.system : withSchema(call.system, schema);
      const messages = [{ role: 'user', content: prompt } as const];
      const format = { type: 'json_schema', schema } as const;
      const reply = await send({ ...call, system }, { messages, output_config: { format } });
      return 'failure' in reply ? reply : { usage: reply.usage, ...answerIn(textOf(reply.answer)) };
    },

    async talk({ turns, tools, ...call }) {
      const reply = await send(call, {
        messages: turns.map((turn, i) => messageFor(turn, i === turns.length - 1)),
        tools: tools.map(({ name, description, schema }) => ({
          name,
          description,
          input_schema: { ...schema, type: 'object' },
        })),
      });
      if ('failure' in reply) return reply;
      const blocks = reply.answer;
      const calls = blocks.flatMap((block) =>
        block.type === 'tool_use' ? [{ id: String(block.id), name: String(block.name), input: block.input }] : [],
      );
      return { usage: reply.usage, answer: { role: 'model', text: textOf(blocks), calls, blocks } };
    },
  };
}

/** Thinking blocks may come first. */
const textOf = (blocks: Blocks): string => blocks.map((block) => (block.type === 'text' ? block.text : '')).join('');

/** The last turn is marked for the cache, so that the next request pays a twentieth for all that comes before. */
function messageFor(turn: Turn, isLast: boolean): Anthropic.MessageParam {
  const text = turn.text.trim() ? [{ type: 'text', text: turn.text } as const] : [];
  if (turn.role === 'model') {
    const calls = turn.calls.map((call) => ({ type: 'tool_use', ...call }) as const);
    const content = (turn.blocks as Anthropic.ContentBlockParam[] | undefined) ?? [...text, ...calls];
    // The API gives an empty reply now and then, and takes none back.
    return { role: 'assistant', content: turn.calls.length + text.length > 0 ? content : '(no reply)' };
  }
  const results = turn.results.map(
    ({ id, output, failed }) => ({ type: 'tool_result', tool_use_id: id, content: output, is_error: failed }) as const,
  );
  const content = [...results, ...text].map((block, i, all) =>
    isLast && i === all.length - 1 ? { ...block, cache_control: { type: 'ephemeral' } as const } : block,
  );
  return { role: 'user', content };
}

const connectionCode = (error: unknown): string =>
  error instanceof Error ? codeOf(error) || connectionCode(error.cause) : '';

/** A compatible server may leave anything out, so nothing about the message is taken on trust. */
function readMessage(message: Partial<Anthropic.Message> | string | null, call: CallSettings): Reply<Blocks> {
  if (!isRecord(message) || !Array.isArray(message.content)) return { failure: 'its answer is not a message' };
  const { content, stop_reason: stop, usage: used } = message as Anthropic.Message;
  const tokens = (count: unknown): number | undefined => (typeof count === 'number' && count >= 0 ? count : undefined);
  const usage = {
    model: call.model,
    inputTokens: tokens(used?.input_tokens),
    outputTokens: tokens(used?.output_tokens),
    cacheReadTokens: tokens(used?.cache_read_input_tokens),
    cacheWriteTokens: tokens(used?.cache_creation_input_tokens),
  };
  if (!stop || GOOD_STOPS.includes(stop)) return { usage, answer: content.filter((block) => isRecord(block)) };
  const known = Object.hasOwn(STOPS, stop) ? STOPS[stop] : undefined;
  const failure = known?.(call) ?? `it stopped early (${oneLine(String(stop), 40)})`;
  return { usage, cut: stop === 'max_tokens', failure };
}
