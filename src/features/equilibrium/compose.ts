// Scores, weights, the composite and the gaps: a pure function of what was measured and what the operator has set.

import { iso } from '../../base/clock.ts';
import { rounded } from '../../base/format.ts';
import { mean, sum } from '../../base/lists.ts';
import { DIMENSION, type DimensionConfig, LAYER_RULE, type Layer, MODES, type OperatingMode } from './config.ts';
import { rate, trendOf } from './dimensions.ts';
import type { DimensionScore, Gap, OverrideSet, Snapshot } from './ledger.ts';
import type { Measurement } from './measure.ts';

/** From the bottom up. */
const LAYERS: readonly Layer[] = ['physiological', 'operational', 'social', 'growth'];

const TOP_GAPS = 3;

/** In the ranking of gaps, the whole of the weight is worth this many points of score. */
const WEIGHT_POINTS = 50;

export type DimensionInputs = {
  dimension: string;
  declared: DimensionConfig;
  measurement: Measurement;
  threshold: number;
  override: OverrideSet | undefined;
  /** The measured scores that the trend is judged against. */
  earlier: number[];
};

type Setting = { now: number; mode: OperatingMode; layerRule?: { below?: number; factor?: number } };

/** What leads a dimension's `gap` while it is under its threshold. */
export function shortfallText(score: number | null, threshold: number): string {
  const shortfall = score === null ? 0 : rounded(threshold - score);
  return shortfall > 0 ? `${shortfall} under ${threshold}: ` : '';
}

function unweighted(inputs: DimensionInputs): DimensionScore {
  const { dimension, declared, measurement, threshold, override, earlier } = inputs;
  const { details, summary, dataAgeHours } = measurement;
  const rating = rate(override?.score ?? details.measured, threshold);
  const told = override ? `set by the operator${override.reason ? `: ${override.reason}` : ''}` : summary;
  return {
    dimension,
    ...rating,
    trend: trendOf(details.measured, earlier),
    gap: shortfallText(rating.score, threshold) + told,
    dataAgeHours,
    weight: 0,
    layer: declared.layer ?? DIMENSION.defaults.layer,
    threshold,
    details: override ? { ...details, overriddenUntil: override.until } : details,
  };
}

/** A low score and a high weight come first. A dimension with no weight in this mode is no gap. */
function topGaps(dimensions: readonly DimensionScore[]): Gap[] {
  return dimensions
    .flatMap((each) => (each.score === null || each.severity === 'none' || each.weight === 0 ? [] : each))
    .sort((a, b) => rounded(a.score - b.score - (a.weight - b.weight) * WEIGHT_POINTS, 6))
    .slice(0, TOP_GAPS)
    .map(({ dimension, score, gap, severity, suggestedEscalation }) => ({
      dimension,
      score,
      gap,
      severity,
      suggestedEscalation,
    }));
}

export function composeSnapshot(
  evidence: readonly DimensionInputs[],
  { now, mode, layerRule = {} }: Setting,
): Snapshot {
  const { below, factor } = { ...LAYER_RULE.defaults, ...layerRule };
  const scored = evidence.map((each) => ({ declared: each.declared, is: unweighted(each) }));
  const suppressedBy = scored
    .filter(({ is }) => is.layer === 'physiological' && is.score !== null && is.score < below)
    .map(({ is }) => is.dimension);

  const weighed = scored.map(({ declared: { weight = DIMENSION.defaults.weight, modes }, is }) => {
    if (is.score === null) return is;
    const inMode = weight * (modes?.[mode] ?? MODES.defaults[mode]);
    if (suppressedBy.length === 0 || is.layer === 'physiological') return { ...is, weight: inMode };
    return { ...is, weight: inMode * factor, details: { ...is.details, suppressed: true as const } };
  });
  const total = sum(weighed.map(({ weight }) => weight));
  const composite = total > 0 ? rounded(sum(weighed.map(({ score, weight }) => (score ?? 0) * weight)) / total) : null;
  const dimensions = weighed.map((each) => ({ ...each, weight: total > 0 ? rounded(each.weight / total, 4) : 0 }));
  return { at: iso(now), composite, mode, dimensions, topGaps: topGaps(dimensions), suppressedBy };
}

export type LayerHealth = { layer: Layer; score: number | null; dimensions: string[]; suppressed: boolean };

/** The plain mean of each layer's known scores. */
export function layerHealth({ dimensions, suppressedBy }: Snapshot): LayerHealth[] {
  return LAYERS.flatMap((layer) => {
    const members = dimensions.filter((each) => each.layer === layer);
    const known = members.flatMap(({ score }) => score ?? []);
    if (members.length === 0) return [];
    return {
      layer,
      score: known.length > 0 ? rounded(mean(known)) : null,
      dimensions: members.map(({ dimension }) => dimension),
      suppressed: suppressedBy.length > 0 && layer !== 'physiological',
    };
  });
}
