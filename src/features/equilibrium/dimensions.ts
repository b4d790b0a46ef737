// The declared dimensions: from a value to a score, and from a score to what it means.

import { usageError } from '../../base/errors.ts';
import { rounded } from '../../base/format.ts';
import { mean } from '../../base/lists.ts';
import { didYouMean } from '../../base/suggest.ts';
import { oneLine } from '../../base/text.ts';
import type { Config } from '../../config/schema.ts';
import { type DimensionConfig, isScalePoint } from './config.ts';
import type { Rating, Severity, Trend } from './ledger.ts';

export const dimensionsOf = (config: Config): [name: string, declared: DimensionConfig][] =>
  Object.entries(config.equilibrium?.dimensions ?? {});

export const NONE_DECLARED = 'No dimension is declared. "loopkeeper equilibrium init" adds eight to start from.';

export function requireDimension(config: Config, name: string): void {
  const names = dimensionsOf(config).map(([each]) => each);
  if (names.includes(name)) return;
  if (names.length === 0) throw usageError(NONE_DECLARED);
  const hint = didYouMean(oneLine(name, 80), names) || ` They are ${names.join(', ')}.`;
  throw usageError(`"${oneLine(name, 80)}" is not a dimension.${hint}`);
}

type Scale = DimensionConfig['scale'];

const SEVERITIES: readonly Severity[] = ['none', 'low', 'moderate', 'high', 'critical'];

/** A score that has moved by less than this is stable. */
const TREND_POINTS = 5;

export const isWordScale = (scale: Scale): boolean => scale !== undefined && !Object.keys(scale).some(isScalePoint);

/** Straight lines between the scale's points, and level beyond its ends. With no points, the value must be a score. */
export function scoreOf(value: number, scale: Scale): number | undefined {
  if (!scale || isWordScale(scale)) return value >= 0 && value <= 100 ? rounded(value) : undefined;
  const points = Object.entries(scale)
    .map(([key, score]) => ({ at: Number(key), score }))
    .sort((a, b) => a.at - b.at);
  const [low, high] = [points.findLast(({ at }) => at <= value), points.find(({ at }) => at > value)];
  if (!low || !high) return (low ?? high)?.score;
  return rounded(low.score + ((high.score - low.score) * (value - low.at)) / (high.at - low.at));
}

/** Each quarter of the threshold that a score falls short by is one step more severe. */
export function rate(score: number | null, threshold: number): Rating {
  if (score === null) return { score, severity: 'unknown', suggestedEscalation: null };
  const step = [1, 0.75, 0.5, 0.25].filter((share) => score < threshold * share).length;
  return { score, severity: SEVERITIES[step] ?? 'critical', suggestedEscalation: step + 1 };
}

export function trendOf(score: number | null, earlier: readonly number[]): Trend {
  if (score === null || earlier.length === 0) return 'unknown';
  const change = rounded(score - mean(earlier));
  if (Math.abs(change) < TREND_POINTS) return 'stable';
  return change > 0 ? 'improving' : 'declining';
}
