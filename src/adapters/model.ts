import type { Usage } from '../store/ledgers/runs.ts';
import { oneLine, tryJson } from '../store/text.ts';

/** One turn with no tools, whose answer is JSON that fits `schema`. */
export type ModelRequest = {
  model: string;
  system: string;
  prompt: string;
  schema: Record<string, unknown>;
  maxOutputTokens: number;
  timeoutMs: number;
  signal?: AbortSignal;
};

/**
 * `answer` is not validated yet. A failure may have cost money too. With neither `usage` nor `costUsd`, what it cost is
 * not known; a request that was turned away cost 0.
 */
export type ModelReply = { usage?: Usage; costUsd?: number } & ({ answer: unknown } | { failure: string });

export type Backend = (request: ModelRequest) => Promise<ModelReply>;

/** A local model that ignores the schema option often still answers with the JSON, inside a code fence. */
export function answerIn(text: string): { answer: unknown } | { failure: string } {
  const answer = tryJson(text.trim().replace(/^```(?:json)?\n([\s\S]*)\n```$/, '$1'));
  if (answer !== undefined) return { answer };
  return { failure: text.trim() === '' ? 'its reply is empty' : `its reply is not JSON: ${oneLine(text, 80)}` };
}
