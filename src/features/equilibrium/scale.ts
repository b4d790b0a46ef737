// From a value to a score, and from a score to what it means.

import { rounded } from '../../base/format.ts';
import { mean } from '../../base/lists.ts';
import { type DimensionConfig, isScalePoint } from './config.ts';
import type { Rating, Severity, Trend } from './ledger.ts';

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
