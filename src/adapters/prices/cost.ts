// From tokens to dollars.
import type { Usage as Units } from '@pydantic/genai-prices';
import { tryTo } from '../../base/errors.ts';
import { genaiPrices, knownTariff, type PriceList, rateOf, type Tariff } from './tariffs.ts';

/** Usage in the library's terms, where the input includes the cache and each kind of media has its own count. */
export type { Units };

function unitsOf(usage: Usage): Units {
  const { inputTokens = 0, outputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0 } = usage;
  return {
    input_tokens: inputTokens + cacheReadTokens + cacheWriteTokens,
    output_tokens: outputTokens,
    cache_read_tokens: cacheReadTokens,
    cache_write_tokens: cacheWriteTokens,
    cache_write_1h_tokens: Math.min(cacheWriteTokens, usage.cacheWriteHourTokens ?? 0),
    web_searches: usage.webSearches ?? 0,
  };
}

export function usageOf(units: Units): Usage {
  const { input_tokens: input = 0, cache_read_tokens: read = 0, cache_write_tokens: written = 0 } = units;
  return {
    inputTokens: Math.max(0, input - read - written),
    outputTokens: units.output_tokens ?? 0,
    cacheReadTokens: read || undefined,
    cacheWriteTokens: written || undefined,
    cacheWriteHourTokens: units.cache_write_1h_tokens || undefined,
    webSearches: units.web_searches || undefined,
  };
}

function calculate({ prices }: Tariff, units: Units): number {
  const models = [{ id: 'model', match: { equals: 'model' }, prices }];
  const provider = { id: 'tariff', name: 'tariff', api_pattern: '', models };
  return genaiPrices().calcPrice(units, 'model', { provider })?.total_price ?? 0;
}

/** The cost of one call, whose prompt decides the tier. */
export function priceCall(tariff: Tariff, units: Units): number {
  // The library rejects parts that add up to more than their whole, and compatible servers do send those.
  return tryTo(() => calculate(tariff, units)) ?? costOfUsage(tariff, usageOf(units));
}

/** The cost of counts that may be the sum of several `turns`, whose mean prompt then decides the tier. */
export function costOfUsage({ prices }: Tariff, usage: Usage): number {
  const { input_tokens: prompt = 0, cache_write_1h_tokens: hour = 0 } = unitsOf(usage);
  const rate = (...keys: string[]): number =>
    keys.map((key) => rateOf(prices, key, prompt / (usage.turns || 1))).find((each) => each !== undefined) ?? 0;
  const millionths =
    (usage.inputTokens ?? 0) * rate('input_mtok') +
    (usage.outputTokens ?? 0) * rate('output_mtok') +
    (usage.cacheReadTokens ?? 0) * rate('cache_read_mtok', 'input_mtok') +
    ((usage.cacheWriteTokens ?? 0) - hour) * rate('cache_write_mtok', 'input_mtok') +
    hour * rate('cache_write_1h_mtok', 'cache_write_mtok', 'input_mtok');
  return millionths / 1e6 + ((usage.webSearches ?? 0) * rate('web_searches_kcount') + rate('requests_kcount')) / 1e3;
}

export const hasTokens = (usage: Usage | undefined): usage is Usage =>
  (usage?.inputTokens ?? usage?.outputTokens) !== undefined;

/** What some usage costs, or undefined when its model has no price or its tokens were not counted. */
export type Pricer = (usage: Usage | undefined) => number | undefined;

export function pricer(own: PriceList): Pricer {
  const tariffs = new Map<string, Tariff | undefined>();
  return (usage) => {
    if (!hasTokens(usage) || !usage.model) return undefined;
    if (!tariffs.has(usage.model)) tariffs.set(usage.model, knownTariff(own, { model: usage.model }));
    const tariff = tariffs.get(usage.model);
    return tariff && costOfUsage(tariff, usage);
  };
}

/** The input tokens are those that were neither read from the cache nor written to it. */
export type Usage = {
  model?: string;
  inputTokens?: number;
  outputTokens?: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  /** Those of the written tokens that are kept for an hour, at a higher price. */
  cacheWriteHourTokens?: number;
  webSearches?: number;
  /** How many replies the output tokens are spread over. */
  turns?: number;
};
