import { fencesIn, isClosed } from '../../base/markdown-parser.ts';
import { oneLine, tryJson } from '../../base/text.ts';
import type { Usage } from '../prices/cost.ts';

export type CallSettings = {
  model: string;
  system: string;
  maxOutputTokens: number;
  timeoutMs: number;
  signal?: AbortSignal;
};

/** One turn with no tools, whose answer is JSON that fits `schema`. */
type ModelRequest = CallSettings & { prompt: string; schema: Record<string, unknown> };

export type ToolSpec = { name: string; description: string; schema: Record<string, unknown> };
export type ToolCall = { id: string; name: string; input: unknown };
export type ToolResult = { id: string; output: string; failed: boolean };

/** `blocks` is the reply as its API gave it, which that API wants back unchanged, thinking and all. */
export type ModelTurn = { role: 'model'; text: string; calls: ToolCall[]; blocks?: unknown[] };
export type OurTurn = { role: 'user'; results: ToolResult[]; text: string };
export type Turn = ModelTurn | OurTurn;

/** The next turn of a conversation in which the model may ask for tools. It never runs one itself. */
export type TalkRequest = CallSettings & { turns: readonly Turn[]; tools: readonly ToolSpec[] };

/**
 * A failure may have cost money too. With neither `usage` nor `costUsd`, what it cost is not known; a request that was
 * turned away cost 0. `cut` is a reply that met maxOutputTokens.
 */
export type Reply<T> = { usage?: Usage; costUsd?: number } & ({ answer: T } | { failure: string; cut?: boolean });

export type Backend = {
  /** The answer is not validated yet. */
  ask(request: ModelRequest): Promise<Reply<unknown>>;
  talk(request: TalkRequest): Promise<Reply<ModelTurn>>;
};

function fencedJson(text: string): unknown {
  const [fence, another] = fencesIn(text.split(/\r\n?|\n/)).filter(
    ({ parent, info }) => !parent && /^(json)?$/i.test(info),
  );
  return fence && !another && isClosed(fence) ? tryJson(fence.content.join('\n')) : undefined;
}

/** A model that is only told the schema often thinks aloud first, or puts its JSON in a code fence among other words. */
export function answerIn(text: string): { answer: unknown } | { failure: string } {
  const said = text.replace(/^\s*<think>[\s\S]*?<\/think>/, '');
  const answer = tryJson(said) ?? fencedJson(said);
  if (answer !== undefined) return { answer };
  return { failure: text.trim() === '' ? 'its reply is empty' : `its reply is not JSON: ${oneLine(text, 80)}` };
}
