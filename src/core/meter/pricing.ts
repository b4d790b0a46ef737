// What a job's call may cost before it is sent, and what it did cost.

import type { IncomingMessage } from 'node:http';
import { costOfUsage, priceCall, type Units, type Usage, usageOf } from '../../adapters/prices/cost.ts';
import { listedTariff, type PriceList, type Tariff, tariffFor } from '../../adapters/prices/tariffs.ts';
import { type Api, type Asked, reportedCost, type Seen } from '../../adapters/providers/api.ts';
import { isLogin } from '../../adapters/providers/apis.ts';
import type { Billing } from '../../config/schema.ts';
import type { Quote } from '../calls/calls.ts';

/** English has about four, and code or JSON about three. */
const BYTES_PER_TOKEN = 3;
const IMAGE_TOKENS = 5000;
/** Of a document or a recording in base64. */
const MEDIA_BYTES_PER_TOKEN = 20;

/** A shorter reply is not worth paying for its prompt. */
const LEAST_TOKENS = 256;
const AMPLE_TOKENS = 16_000;

const MEDIA = /"(?:data|url|image_url|file_data)":\s*"(data:[^,"]*,)?([\w+/\\=-]{1000})/g;
const IMAGE = /^(?:data:image|\\?\/9j|iVBOR|R0lGOD|UklGR)/;

/** Only its shape matters: it is scaled to what a provider has said that it charged. */
const NOMINAL: Tariff = { prices: { input_mtok: 1, output_mtok: 5 } };

/** A key is real money unless the job says that nothing is. A login is not, unless the job says that it is. */
export function billingOf(declared: Billing | undefined, { headers }: IncomingMessage): Billing {
  if (declared === 'api' || declared === 'none') return declared;
  return isLogin(headers) ? 'subscription' : 'api';
}

export function promptTokensIn(json: string): number {
  let tokens = Buffer.byteLength(json) / BYTES_PER_TOKEN;
  for (const { index, 1: label = '', 2: start = '' } of json.matchAll(MEDIA)) {
    const length = json.indexOf('"', index + 1000) - index;
    tokens += (IMAGE.test(label + start) ? IMAGE_TOKENS : length / MEDIA_BYTES_PER_TOKEN) - length / BYTES_PER_TOKEN;
  }
  return Math.ceil(tokens);
}

/** `paid` says that the server bills, even if it is local. */
export type PricingRequest = {
  api: Api;
  asked: Asked;
  url: URL;
  promptTokens: number;
  cachesForAnHour: boolean;
  prices: PriceList;
  paid: boolean;
};

/** `tokensFor` is the longest reply that a sum can pay for. */
export type Estimate = { quote: Quote; tokensFor(usd: number): number; guessed: boolean };

/** `usd` is missing when there is no usage, or no price for it. */
export type Costing = { usage: Usage; usd?: number; hasPrice: boolean; guessedPrice?: string };

export type Pricing = {
  /** Undefined for a model that has no price, and costs nothing as far as is known. */
  estimate(order: PricingRequest, mostTokens: number): Estimate | undefined;
  cost(order: PricingRequest, seen: Seen): Costing;
};

/** What the last call of a model showed: its real prices, and the tokens of its prompt that the request did not hold. */
type Lesson = { tariff: Tariff | undefined; scale: number; unseenTokens: number };

export function pricing(now: () => number): Pricing {
  const lessons = new Map<string, Lesson>();
  const keyOf = ({ url, asked }: PricingRequest): string => `${url.host} ${asked.model} ${asked.tier}`;
  let looked = { prices: undefined as PriceList, at: 0, tariffs: new Map<string, Tariff | undefined>() };

  /** A look-up takes longer than the rest of a call. Some prices depend on the hour, so none is kept for long. */
  function lookUp({ prices, url, paid }: PricingRequest, model: string, tier: string | undefined): Tariff | undefined {
    if (looked.prices !== prices || now() > looked.at + 60_000) looked = { prices, at: now(), tariffs: new Map() };
    const key = `${url.origin} ${model} ${tier} ${paid}`;
    if (!looked.tariffs.has(key))
      looked.tariffs.set(key, tariffFor(prices, { model, url: url.href, paid, tier, at: now() }));
    return looked.tariffs.get(key);
  }

  /** The model that answered may be another than was asked for: a dated one, or what a gateway's alias stands for. */
  function tariffOf(order: PricingRequest, seen: Seen): Tariff | undefined {
    const { asked, prices } = order;
    const [model, tier] = [seen.model || asked.model, seen.tier ?? asked.tier];
    const found = [lookUp(order, model, tier), lookUp(order, asked.model, tier)];
    return (
      listedTariff(prices, model) ??
      listedTariff(prices, asked.model) ??
      found.find((each) => each && !each.guessed) ??
      found.find(Boolean)
    );
  }

  function learn(order: PricingRequest, tariff: Tariff | undefined, units: Units, reported: number | undefined): void {
    const unseenTokens = Math.max(0, (units.input_tokens ?? 0) - order.promptTokens);
    const isKnown = tariff !== undefined && !tariff.guessed;
    if (reported === undefined) return void lessons.set(keyOf(order), { tariff, scale: 1, unseenTokens });
    const ratio = reported / (priceCall(isKnown ? tariff : NOMINAL, units) || Infinity);
    // Twice, since the next call may split otherwise between prompt, cache and reply.
    const lesson = isKnown ? { tariff, scale: Math.max(1, ratio) } : { tariff: NOMINAL, scale: 2 * ratio };
    lessons.set(keyOf(order), { ...lesson, unseenTokens });
  }

  return {
    estimate(order, mostTokens) {
      const { asked, promptTokens } = order;
      const { tariff = tariffOf(order, {}), scale = 1, unseenTokens = 0 } = lessons.get(keyOf(order)) ?? {};
      if (!tariff || scale === 0) return undefined;
      const [prompt, replies] = [promptTokens + unseenTokens, asked.replies || 1];
      const cost = (usage: Usage, tokens: number): number =>
        scale * costOfUsage(tariff, { ...usage, outputTokens: tokens * replies });
      const cached = { cacheWriteTokens: prompt, cacheWriteHourTokens: order.cachesForAnHour ? prompt : 0 };
      const way = cost(cached, 0) > cost({ inputTokens: prompt }, 0) ? cached : { inputTokens: prompt };
      const [promptUsd, perToken] = [cost(way, 0), cost(way, 1) - cost(way, 0)];
      const usdFor = (tokens: number): number =>
        Math.ceil((promptUsd + perToken * Math.min(tokens, mostTokens)) * 1e6) / 1e6;
      const least = Math.max(LEAST_TOKENS, asked.leastTokens ?? 0);
      return {
        quote: { mostUsd: usdFor(mostTokens), ampleUsd: usdFor(AMPLE_TOKENS), leastUsd: usdFor(least) },
        tokensFor: (usd) => Math.min(mostTokens, Math.floor((usd - promptUsd) / perToken + 1e-6)),
        guessed: tariff.guessed === true,
      };
    },

    cost(order, seen) {
      const [model, tariff] = [seen.model || order.asked.model, tariffOf(order, seen)];
      const counts = seen.usage && order.api.units(seen.usage, order.url);
      const [units, reported] = [counts && { ...counts, ...seen.tools }, seen.usage && reportedCost(seen.usage)];
      if (units && seen.stopped) learn(order, tariff, units, reported);
      const usage = { model, ...(units && usageOf(units)) };
      if (reported !== undefined) return { usage, usd: reported, hasPrice: true };
      const usd = tariff && units && priceCall(tariff, units);
      return { usage, usd, hasPrice: tariff !== undefined, guessedPrice: tariff?.guessed && model };
    },
  };
}
