import { expect, test } from 'vitest';
import { costOfUsage, priceCall } from '../../../src/adapters/prices/cost.ts';
import { knownTariff, tariffFor } from '../../../src/adapters/prices/tariffs.ts';
import { messages } from '../../../src/adapters/providers/messages.ts';
import { promptTokensIn } from '../../../src/core/meter/pricing.ts';

const USED = { inputTokens: 1000, outputTokens: 1000 };
const cost = (model, usage = USED, own = undefined) => costOfUsage(knownTariff(own, { model }), usage);

test.each([
  'claude-haiku-4-5',
  'claude-haiku-4-5-20251001',
  'anthropic/claude-haiku-4.5',
  'claude-haiku-4-5@20251001',
  'global.anthropic.claude-haiku-4-5-20251001-v1:0',
])("%s has its maker's price, or else the operator's", (model) => {
  expect(cost(model)).toBeCloseTo(0.006, 6);
  expect(cost(model, USED, { 'claude-haiku-4-5': { input: 10, output: 10 } })).toBeCloseTo(0.02, 6);
});

test('each tier of the cache, and a search, has its own price', () => {
  const usage = {
    ...{ input_tokens: 1000, output_tokens: 1000, cache_read_input_tokens: 10_000, cache_creation_input_tokens: 3000 },
    cache_creation: { ephemeral_5m_input_tokens: 2000, ephemeral_1h_input_tokens: 1000 },
    server_tool_use: { web_search_requests: 2 },
  };
  const units = messages.units(usage, new URL('https://api.anthropic.com/v1/messages'));
  const expected = 0.001 + 0.005 + 0.001 + 0.0025 + 0.002 + 0.02;
  expect(priceCall(knownTariff(undefined, { model: 'claude-haiku-4-5' }), units)).toBeCloseTo(expected, 6);
});

test('a long prompt is priced at its tier, and many short ones are not', () => {
  expect(cost('gemini-2.5-pro', { inputTokens: 400_000, outputTokens: 0 })).toBeCloseTo(1, 6);
  expect(cost('gemini-2.5-pro', { inputTokens: 400_000, outputTokens: 0, turns: 4 })).toBeCloseTo(0.5, 6);
});

test('an unknown model has the highest price at a paid provider, and none at a local server', () => {
  const at = (url, more) => tariffFor(undefined, { model: 'novel-9', url, ...more });
  expect(costOfUsage(at('https://api.openai.com/v1'), USED)).toBeGreaterThanOrEqual(cost('gpt-5-pro'));
  expect([at('https://gateway.example/v1').guessed, at('http://localhost:4000', { paid: true }).guessed]).toEqual([
    true,
    true,
  ]);
  for (const host of ['localhost:11434', '127.0.0.1', '192.168.1.9', 'box.local', '[::1]'])
    expect(at(`http://${host}`)).toBeUndefined();
});

test("an image counts as an image in a prompt's size, and text that looks like one does not", () => {
  const blob = `iVBOR${'A'.repeat(3_000_000)}`;
  expect(promptTokensIn(JSON.stringify({ source: { data: blob } }))).toBeLessThan(6000);
  expect(promptTokensIn(JSON.stringify({ url: `data:image/png;base64,${blob}` }))).toBeLessThan(6000);
  expect(promptTokensIn(JSON.stringify({ text: blob }))).toBeGreaterThan(1_000_000);
});
