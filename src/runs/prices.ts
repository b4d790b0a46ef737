import type { Price } from '../store/config/schema.ts';
import type { Usage } from '../store/ledgers/runs.ts';

/** List prices in dollars per million tokens. `prices` in the config adds to these and overrides them. */
const LIST_PRICES: Record<string, Price> = {
  'claude-opus-5-6': { input: 4, output: 20, cacheRead: 0.2 },
  'claude-opus-5-5': { input: 4, output: 20, cacheRead: 0.2 },
  'claude-sonnet-5-6': { input: 2, output: 10, cacheRead: 0.1 },
  'claude-sonnet-4-6': { input: 3, output: 15, cacheRead: 0.3 },
  'claude-haiku-5-5': { input: 0.1, output: 0.5, cacheRead: 0.01 },
  'claude-haiku-4-5': { input: 1, output: 5, cacheRead: 0.1 },
};

export const DEAREST_MODEL = 'claude-opus-5-6';

const CACHE_WRITE_PREMIUM = 1.25;

/** What some usage costs, or undefined when its model has no price or its tokens were not counted. */
export type Pricer = (usage: Usage | undefined) => number | undefined;

export function pricer(configured: Record<string, Price> = {}): Pricer {
  const table = new Map(
    Object.entries({ ...LIST_PRICES, ...configured }).map(([id, price]) => [id.toLowerCase(), price]),
  );
  return ({ model = '', inputTokens, outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 } = {}) => {
    const id = model.toLowerCase();
    const price = table.get(id) ?? table.get(id.replace(/^.*\//, '').replace(/-\d{8}$|\[\w+\]$/, ''));
    if (!price || (inputTokens ?? outputTokens) === undefined) return undefined;
    const { input, output, cacheRead = input, cacheWrite = input * CACHE_WRITE_PREMIUM } = price;
    const cached = cacheReadTokens * cacheRead + cacheWriteTokens * cacheWrite;
    return ((inputTokens ?? 0) * input + (outputTokens ?? 0) * output + cached) / 1e6;
  };
}
