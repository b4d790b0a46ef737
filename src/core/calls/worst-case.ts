import { termsOf } from '../../adapters/models/model-terms.ts';
import { costOfUsage } from '../../adapters/prices/cost.ts';
import { type Tariff, tariffFor } from '../../adapters/prices/tariffs.ts';
import { roundUsd } from '../../base/format.ts';
import { limitsOf } from '../jobs/limits.ts';
import type { Store } from '../workspace/store.ts';

const DEFAULT_OUTPUT_TOKENS = 4096;

/** What the API and Claude Code add to a prompt of their own accord, with room to spare. */
const OVERHEAD_TOKENS = 2000;

/** No token is shorter than a byte. */
export const mostTokensIn = (...parts: unknown[]): number => Buffer.byteLength(JSON.stringify(parts));

export const outputTokensOf = (store: Store, job: string): number =>
  limitsOf(store, job).maxOutputTokens ?? DEFAULT_OUTPUT_TOKENS;

/** The prices of a model that one of our loops calls. */
export function ownTariff({ config }: Store, model: string): Tariff | undefined {
  const { baseUrl = '', billing } = config.model ?? {};
  const url = URL.canParse(baseUrl) && !baseUrl.includes('$') ? baseUrl : undefined;
  return tariffFor(config.prices, { model, url, paid: billing === 'api' });
}

/** The most that a call can really cost. Undefined when it costs no real money. */
export function worstCase(store: Store, job: string, model: string, sentTokens: number): number | undefined {
  const { requests, billing } = termsOf(store, model);
  const tariff = billing === 'api' ? ownTariff(store, model) : undefined;
  if (!tariff) return undefined;
  const output = outputTokensOf(store, job);
  // Each further request also sends back the replies before it, and writing to the cache may cost more than input.
  const sent = requests * (sentTokens + OVERHEAD_TOKENS) + ((requests * (requests - 1)) / 2) * output;
  const costs = (['inputTokens', 'cacheWriteTokens'] as const).map((way) =>
    costOfUsage(tariff, { [way]: sent, outputTokens: requests * output, turns: requests }),
  );
  return roundUsd(Math.max(...costs));
}
