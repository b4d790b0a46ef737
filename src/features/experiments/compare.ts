// Whether a metric has really moved, or only wobbled: a pure function of two lists of numbers.

import { mean, sum } from '../../base/lists.ts';
import type { ExperimentFinding, Metric, Sample } from './ledger.ts';

/** With these, a clean break between the two lists comes about by chance once in 56 times. */
export const FEWEST = { before: 5, after: 3 };

/** `chance` is the most that may be put down to luck, and `percent` the least change that matters. */
type Standard = { chance: number; percent: number };

const DRAWS = 10_000;

export function sampleOf(values: readonly number[]): Sample {
  return { count: values.length, mean: values.length > 0 ? Number(mean(values).toPrecision(12)) : null };
}

/** Equal values share the middle of their ranks. */
function ranksOf(values: readonly number[]): number[] {
  const sorted = values.toSorted((a, b) => a - b);
  return values.map((value) => (sorted.indexOf(value) + sorted.lastIndexOf(value)) / 2);
}

/**
 * A permutation test on ranks: the share of random ways to split the measurements in which the later group ranks as
 * high as it really did. It assumes no shape of distribution, so it serves for failures, which are 0 or 1, as for
 * durations, where one slow run would carry a test on means. The draws are seeded, so the answer is always the same.
 */
function chanceOfRise(before: readonly number[], after: readonly number[]): number {
  const ranks = ranksOf([...before, ...after]);
  const observed = sum(ranks.slice(before.length));
  let [seed, asHigh] = [1, 0];
  for (let draw = 0; draw < DRAWS; draw += 1) {
    let total = 0;
    for (let i = 0; i < after.length; i += 1) {
      seed = (seed * 48_271) % 2_147_483_647;
      const j = i + (seed % (ranks.length - i));
      const drawn = ranks[j] as number;
      ranks[j] = ranks[i] as number;
      ranks[i] = drawn;
      total += drawn;
    }
    if (total >= observed) asHigh += 1;
  }
  return Number(((asHigh + 1) / (DRAWS + 1)).toPrecision(2));
}

/** A change counts when the mean has moved far enough to matter, and luck is unlikely to have moved the ranks that way. */
export function compare(
  { name, better }: Pick<Metric, 'name' | 'better'>,
  before: readonly number[],
  after: readonly number[],
  standard: Standard,
): ExperimentFinding {
  const samples = { metric: name, before: sampleOf(before), after: sampleOf(after) };
  if (before.length < FEWEST.before || after.length < FEWEST.after) return { ...samples, outcome: 'too-few' };
  const [from, to] = [samples.before.mean ?? 0, samples.after.mean ?? 0];
  if (to === from || 100 * Math.abs(to - from) < standard.percent * Math.abs(from))
    return { ...samples, outcome: 'unclear' };

  const upwards = (values: readonly number[]): number[] => values.map((value) => (to > from ? value : -value));
  const chance = chanceOfRise(upwards(before), upwards(after));
  const isReal = chance <= standard.chance;
  const isGain = to > from === (better === 'higher');
  return { ...samples, outcome: isGain ? (isReal ? 'better' : 'leaning') : isReal ? 'worse' : 'unclear', chance };
}
