// The last recorded measurements under the overrides, mode and thresholds of now. It reads no source.

import { HOUR } from '../../base/clock.ts';
import { rounded } from '../../base/format.ts';
import type { Store } from '../../core/workspace/store.ts';
import { shortfallText } from './compose.ts';
import type { DimensionConfig } from './config.ts';
import { dimensionsOf } from './dimensions.ts';
import type { DimensionScore, Snapshot } from './ledger.ts';
import type { Measurement } from './measure.ts';
import { latestSnapshot } from './queries.ts';
import { snapshotOf } from './snapshot.ts';

function measurementOf(recorded: DimensionScore, { unit }: DimensionConfig, hoursSince: number): Measurement {
  const { overriddenUntil, suppressed: _suppressed, ...details } = recorded.details;
  // Under an override, its reason was recorded in place of what the data said.
  const summary = overriddenUntil
    ? (details.problem ?? `${details.value}${unit ? ` ${unit}` : ''}`)
    : recorded.gap.slice(shortfallText(recorded.score, recorded.threshold).length);
  const dataAgeHours = recorded.dataAgeHours === null ? null : rounded(recorded.dataAgeHours + hoursSince);
  return { details, summary, dataAgeHours };
}

const NOT_MEASURED = 'it has not been measured yet';

/** Its `at` is when the sources were read. Undefined when they never were. */
export function standingSnapshot(store: Store): Snapshot | undefined {
  const recorded = latestSnapshot(store, store.now());
  if (!recorded) return undefined;
  const hoursSince = (store.now() - Date.parse(recorded.at)) / HOUR;
  const measured = dimensionsOf(store.config).map(([dimension, declared]) => {
    const found = recorded.dimensions.find((each) => each.dimension === dimension);
    const source = declared.file ?? declared.from ?? 'command';
    const measurement: Measurement = found
      ? measurementOf(found, declared, hoursSince)
      : { details: { source, measured: null, unknown: 'missing' }, summary: NOT_MEASURED, dataAgeHours: null };
    return { dimension, declared, measurement };
  });
  return { ...snapshotOf(store, measured), at: recorded.at };
}
