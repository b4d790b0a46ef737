import { termsOf } from '../adapters/model-terms.ts';
import { roundUsd } from '../store/format.ts';
import type { Store } from '../store/store.ts';
import { limitsOf } from './limits.ts';
import { DEAREST_MODEL, pricer } from './prices.ts';

const DEFAULT_OUTPUT_TOKENS = 4096;

/** What the API and Claude Code add to a prompt of their own accord, with room to spare. */
const OVERHEAD_TOKENS = 2000;

/** No token is shorter than a byte. */
export const mostTokensIn = (...parts: unknown[]): number => Buffer.byteLength(JSON.stringify(parts));

export const outputTokensOf = (store: Store, job: string): number =>
  limitsOf(store, job).maxOutputTokens ?? DEFAULT_OUTPUT_TOKENS;

/** The most that a call can really cost. A model with no price is taken to be as dear as the dearest that has one. */
export function worstCase(store: Store, job: string, model: string, sentTokens: number): number | undefined {
  const { requests, billing } = termsOf(store, model);
  if (billing !== 'api') return undefined;
  const output = outputTokensOf(store, job);
  // Each further request also sends back the replies before it, and writing to the cache may cost more than input.
  const sent = requests * (sentTokens + OVERHEAD_TOKENS) + ((requests * (requests - 1)) / 2) * output;
  const price = pricer(store.config.prices);
  const costs = (['inputTokens', 'cacheWriteTokens'] as const).map((way) => {
    const usage = { [way]: sent, outputTokens: requests * output };
    return price({ ...usage, model }) ?? price({ ...usage, model: DEAREST_MODEL }) ?? 0;
  });
  return roundUsd(Math.max(...costs));
}
