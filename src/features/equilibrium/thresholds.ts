// Thresholds that follow what is really reached, so that a dimension is neither always a gap nor never one.

import { addDays, dateAt, daysFrom } from '../../base/clock.ts';
import { rounded } from '../../base/format.ts';
import { groupBy, mean } from '../../base/lists.ts';
import type { Store } from '../../core/workspace/store.ts';
import { DIMENSION, type DimensionConfig } from './config.ts';
import { dimensionsOf } from './dimensions.ts';
import { equilibriumLedger, type ThresholdChanged, type ThresholdReset } from './ledger.ts';
import {
  type EquilibriumLine,
  entriesDuring,
  firstMeasured,
  latestLines,
  measuredDuring,
  thresholdAt,
} from './queries.ts';

const WINDOW_DAYS = 30;
/** Unknown days are neither met nor missed, but a rate over a handful of days says little. */
const LEAST_KNOWN_DAYS = 20;
const RAISE_ABOVE_PERCENT = 85;
const LOWER_BELOW_PERCENT = 60;
const STEP = 2;
const DAYS_BETWEEN_CHANGES = 7;
const MOST_MISSED_NIGHTS = 366;

/** The line that stands whatever the clock says, so that an earlier `--at` cannot earn a second change. */
const EVER = Number.MAX_SAFE_INTEGER;

type Tally = { metDays: number; knownDays: number };

/** Where the tally of the window moves a threshold. */
export function adapted(threshold: number, { metDays, knownDays }: Tally, declared: DimensionConfig): number {
  const { minThreshold = threshold, maxThreshold = threshold } = declared;
  if (knownDays < LEAST_KNOWN_DAYS) return threshold;
  if (100 * metDays > RAISE_ABOVE_PERCENT * knownDays) return Math.min(maxThreshold, threshold + STEP);
  return 100 * metDays < LOWER_BELOW_PERCENT * knownDays ? Math.max(minThreshold, threshold - STEP) : threshold;
}

/** Over the days before `day`. A day counts once, by its mean, however many snapshots it had. */
function tallyBefore(store: Store, dimension: string, threshold: number, day: string): Tally {
  const zone = store.config.timezone;
  const scores = measuredDuring(store, dimension, daysFrom(addDays(day, -WINDOW_DAYS), WINDOW_DAYS, zone));
  const days = [...groupBy(scores, ({ at }) => dateAt(at, zone)).values()];
  const met = days.filter((each) => rounded(mean(each.map(({ score }) => score))) >= threshold);
  return { metDays: met.length, knownDays: days.length };
}

function changeOn(store: Store, day: string, dimension: string, declared: DimensionConfig): ThresholdChanged[] {
  const zone = store.config.timezone;
  const first = firstMeasured(store, dimension);
  if (first === undefined || addDays(dateAt(first, zone), WINDOW_DAYS) > day) return [];
  const last = latestLines(store, 'threshold', EVER, dimension);
  const lastDay = last && (last.type === 'threshold.changed' ? last.day : dateAt(Date.parse(last.ts), zone));
  if (lastDay && addDays(lastDay, DAYS_BETWEEN_CHANGES) > day) return [];

  const old = thresholdAt(store, dimension, declared, EVER);
  const tally = tallyBefore(store, dimension, old, day);
  const value = adapted(old, tally, declared);
  const base = declared.threshold ?? DIMENSION.defaults.threshold;
  if (value === old) return [];
  return [{ type: 'threshold.changed', dimension, day, old, new: value, declared: base, ...tally }];
}

/** An adapted threshold ends for good when the operator edits the declared one, even if they later edit it back. */
export function thresholdResets(store: Store): ThresholdReset[] {
  return dimensionsOf(store.config).flatMap(([dimension, { threshold = DIMENSION.defaults.threshold }]) => {
    const last = latestLines(store, 'threshold', store.now(), dimension);
    const isEdited = last?.type === 'threshold.changed' && last.declared !== threshold;
    return isEdited ? { type: 'threshold.reset' as const, dimension, declared: threshold } : [];
  });
}

/** Does each night's check that has not been done, in order, so that missed nights end as kept ones would have. */
export function adaptThresholds(store: Store): ThresholdChanged[] {
  const adaptive = dimensionsOf(store.config).filter(([, { minThreshold }]) => minThreshold !== undefined);
  if (adaptive.length === 0 || store.configProblem) return [];
  return store.transact(() => {
    const today = dateAt(store.now(), store.config.timezone);
    const checked = latestLines(store, 'thresholds', store.now())?.day ?? addDays(today, -1);
    if (checked >= today) return [];
    store.append(equilibriumLedger, ...thresholdResets(store));
    const changes: ThresholdChanged[] = [];
    for (let back = MOST_MISSED_NIGHTS; back >= 0; back -= 1) {
      const day = addDays(today, -back);
      if (day <= checked) continue;
      const found = adaptive.flatMap(([dimension, declared]) => changeOn(store, day, dimension, declared));
      store.append(equilibriumLedger, ...found);
      changes.push(...found);
    }
    store.append(equilibriumLedger, { type: 'thresholds.checked', day: today });
    return changes;
  });
}

export type ThresholdStatus = Tally & {
  dimension: string;
  threshold: number;
  declared: number;
  /** Null for a threshold that does not adapt. */
  bounds: { min: number; max: number } | null;
};

export type Thresholds = { thresholds: ThresholdStatus[]; history: EquilibriumLine<'threshold'>[] };

export function thresholdStatus(store: Store): Thresholds {
  const now = store.now();
  const thresholds = dimensionsOf(store.config).map(([dimension, declared]) => {
    const { minThreshold: min, maxThreshold: max } = declared;
    const threshold = thresholdAt(store, dimension, declared, now);
    return {
      dimension,
      threshold,
      declared: declared.threshold ?? DIMENSION.defaults.threshold,
      bounds: min === undefined || max === undefined ? null : { min, max },
      ...tallyBefore(store, dimension, threshold, dateAt(now, store.config.timezone)),
    };
  });
  return { thresholds, history: entriesDuring(store, 'threshold', { start: 0, end: now + 1 }, 100) };
}
