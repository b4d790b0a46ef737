// A week's scores beside those of the week before: a pure function of their snapshots.
import { DAY } from '../../base/clock.ts';
import { rounded } from '../../base/format.ts';
import { groupBy, mean } from '../../base/lists.ts';
import { trendOf } from '../equilibrium/dimensions.ts';
import type { Snapshot, Trend } from '../equilibrium/ledger.ts';

/** A day counts once, by its mean. Null is unknown. */
export type Summary = {
  mean: number | null;
  weekBefore: number | null;
  lowest: number | null;
  trend: Trend;
  knownDays: number;
};

/** `daysUnder` its threshold; `gap` is the last snapshot's text. */
type DimensionWeek = Summary & { dimension: string; daysUnder: number; gap: string };

export type Scores = { snapshots: number; modes: string[]; composite: Summary; dimensions: DimensionWeek[] };

type ScoreOf = (snapshot: Snapshot) => number | null | undefined;

/** A week's snapshots, and the moment at which it ends. */
export type Week = { snapshots: readonly Snapshot[]; end: number };

/** Days are counted back from the week's end. The last takes the hour that a change of the clocks may add. */
function dailyMeans({ snapshots, end }: Week, scoreOf: ScoreOf): number[] {
  const dayOf = ({ at }: Snapshot): string => String(Math.min(6, Math.floor((end - 1 - Date.parse(at)) / DAY)));
  return [...groupBy(snapshots, dayOf).values()]
    .map((day) => day.flatMap((snapshot) => scoreOf(snapshot) ?? []))
    .flatMap((scores) => (scores.length > 0 ? rounded(mean(scores)) : []));
}

export function scoresOfWeek(week: Week, weekBefore: Week): Scores {
  const meanOf = (days: number[]): number | null => (days.length > 0 ? rounded(mean(days)) : null);
  function summarise(scoreOf: ScoreOf): Summary {
    const [days, before] = [dailyMeans(week, scoreOf), dailyMeans(weekBefore, scoreOf)];
    return {
      mean: meanOf(days),
      weekBefore: meanOf(before),
      lowest: days.length > 0 ? Math.min(...days) : null,
      trend: trendOf(meanOf(days), before),
      knownDays: days.length,
    };
  }
  const latest = new Map(week.snapshots.flatMap(({ dimensions }) => dimensions).map((each) => [each.dimension, each]));
  const dimensions = [...latest.values()].map(({ dimension, threshold, gap }) => {
    const scoreOf: ScoreOf = (snapshot) => snapshot.dimensions.find((each) => each.dimension === dimension)?.score;
    const daysUnder = dailyMeans(week, scoreOf).filter((score) => score < threshold).length;
    return { dimension, ...summarise(scoreOf), daysUnder, gap };
  });
  const modes = [...new Set(week.snapshots.map(({ mode }) => mode))];
  return { snapshots: week.snapshots.length, modes, composite: summarise(({ composite }) => composite), dimensions };
}
