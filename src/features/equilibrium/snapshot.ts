import { addDays, dateAt, daysFrom } from '../../base/clock.ts';
import { fault, refusal } from '../../base/errors.ts';
import { count } from '../../base/format.ts';
import type { Config } from '../../config/schema.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { Chore } from '../../kit/feature.ts';
import { composeSnapshot, type DimensionInputs } from './compose.ts';
import { DIMENSION } from './config.ts';
import { dimensionsOf } from './dimensions.ts';
import { equilibriumGateChanges } from './gates.ts';
import { equilibriumLedger, type Snapshot } from './ledger.ts';
import { measure } from './measure.ts';
import { measuredDuring, operatingModeAt, overrideAt, thresholdAt } from './queries.ts';
import { adaptThresholds, thresholdResets } from './thresholds.ts';

export type { Snapshot };

const TREND_DAYS = 7;

type Measured = Pick<DimensionInputs, 'dimension' | 'declared' | 'measurement'>;

/** Sources are read here, with no lock held: a command may be slow, or may itself call loopkeeper. */
function measureAll(store: Store, signal?: AbortSignal): Promise<Measured[]> {
  return Promise.all(
    dimensionsOf(store.config).map(async ([dimension, declared]) => ({
      dimension,
      declared,
      measurement: await measure(store, declared, signal),
    })),
  );
}

export function snapshotOf(store: Store, measured: readonly Measured[]): Snapshot {
  const [now, zone] = [store.now(), store.config.timezone];
  const daysBefore = daysFrom(addDays(dateAt(now, zone), -TREND_DAYS), TREND_DAYS, zone);
  const evidence = measured.map((each) => ({
    ...each,
    threshold: thresholdAt(store, each.dimension, each.declared, now),
    override: overrideAt(store, each.dimension, now),
    earlier: measuredDuring(store, each.dimension, daysBefore).map(({ score }) => score),
  }));
  return composeSnapshot(evidence, {
    now,
    mode: operatingModeAt(store, now).mode,
    layerRule: store.config.equilibrium?.layerRule,
  });
}

/** The scores as the sources give them now, or undefined when no dimension is declared. It records nothing. */
export async function currentSnapshot(store: Store, signal?: AbortSignal): Promise<Snapshot | undefined> {
  const measured = await measureAll(store, signal);
  return measured.length > 0 ? snapshotOf(store, measured) : undefined;
}

const skippedAmong = (measured: readonly Measured[]): Measured | undefined =>
  measured.find(({ measurement }) => measurement.skipped);

function record(store: Store, measured: readonly Measured[], signal?: AbortSignal, run?: string): Snapshot | undefined {
  if (measured.length === 0) return undefined;
  if (signal?.aborted) throw fault('No snapshot was recorded, because reading its sources was interrupted.');
  // It would replace what the equilibrium gates know with what nobody looked at.
  const skipped = skippedAmong(measured);
  if (skipped) throw refusal(`No snapshot was recorded. ${skipped.dimension}: ${skipped.measurement.summary}.`);
  return store.transact(() => {
    const snapshot = snapshotOf(store, measured);
    store.append(equilibriumLedger, ...thresholdResets(store), {
      type: 'equilibrium.recorded',
      ...snapshot,
      forRun: run,
    });
    store.append(equilibriumLedger, ...equilibriumGateChanges(store));
    return snapshot;
  });
}

/** The same, and from now on the one that equilibrium gates go by. It is refused unless every source was asked. */
export const recordSnapshot = async (
  store: Store,
  { signal }: { signal?: AbortSignal } = {},
): Promise<Snapshot | undefined> => record(store, await measureAll(store, signal), signal);

/** For a run, which a pause may leave to finish: it gets the scores whether or not they can be recorded. */
export async function snapshotForRun(store: Store, run: string, signal?: AbortSignal): Promise<Snapshot | undefined> {
  const measured = await measureAll(store, signal);
  return skippedAmong(measured) ? snapshotOf(store, measured) : record(store, measured, signal, run);
}

/** How long after working on a dimension's gap a loop should leave it, so that the world has time to change. */
export const cooldownHours = (config: Config, dimension: string): number =>
  dimensionsOf(config).find(([name]) => name === dimension)?.[1].cooldownHours ?? DIMENSION.defaults.cooldownHours;

/** What the chores say ends up in logs and cron's mail, so it holds no score. */
export const recordEquilibrium: Chore = async (store, signal) =>
  (await recordSnapshot(store, { signal })) ? [`${store.dryRun ? 'Would record' : 'Recorded'} the equilibrium`] : [];

export const updateThresholds: Chore = async (store) => {
  const changes = adaptThresholds(store).length;
  return changes > 0
    ? [`${store.dryRun ? 'Would make' : 'Made'} ${count(changes, 'change')} to the equilibrium thresholds`]
    : [];
};
