// What can be asked of the equilibrium without changing it. Each answer is ready to be sent as JSON.

import { daysUpTo } from '../../base/clock.ts';
import { usageError } from '../../base/errors.ts';
import type { Store } from '../../core/workspace/store.ts';
import { type LayerHealth, layerHealth } from './compose.ts';
import { dimensionsOf, NONE_DECLARED } from './dimensions.ts';
import { type EquilibriumGateStatus, equilibriumGateStatuses } from './gates.ts';
import type { OverrideSet, Snapshot } from './ledger.ts';
import { operatingModeAt, overrideAt, snapshotsDuring } from './queries.ts';
import { currentSnapshot, standingSnapshot } from './snapshot.ts';

const MOST_HISTORY_DAYS = 3660;
const MOST_HISTORY_SNAPSHOTS = 10_000;

/** `recordedAt` is the time of the snapshot that equilibrium gates go by. */
export type EquilibriumGateView = { recordedAt: string | null; gates: EquilibriumGateStatus[]; layers: LayerHealth[] };

export function equilibriumGateView(store: Store): EquilibriumGateView {
  const recorded = standingSnapshot(store);
  return {
    recordedAt: recorded?.at ?? null,
    gates: equilibriumGateStatuses(store),
    layers: recorded ? layerHealth(recorded) : [],
  };
}

export type Dashboard = Snapshot & EquilibriumGateView & { modeUntil: string | null };

/** The scores as they are now, beside the equilibrium gates as the action decision finds them. */
export async function dashboard(store: Store, signal?: AbortSignal): Promise<Dashboard> {
  const snapshot = await currentSnapshot(store, signal);
  if (!snapshot) throw usageError(NONE_DECLARED);
  const modeUntil = operatingModeAt(store, store.now()).until ?? null;
  return { ...snapshot, modeUntil, ...equilibriumGateView(store), layers: layerHealth(snapshot) };
}

/** The newest `limit` snapshots of the last `days`, oldest first. */
export function history(store: Store, { days = 7, limit = 200 }: { days?: number; limit?: number } = {}): Snapshot[] {
  for (const [name, value, most] of [
    ['days', days, MOST_HISTORY_DAYS],
    ['limit', limit, MOST_HISTORY_SNAPSHOTS],
  ] as const) {
    if (!Number.isInteger(value) || value < 1 || value > most) {
      throw usageError(`${name} must be a whole number from 1 to ${most}, not ${value}.`);
    }
  }
  const now = store.now();
  return snapshotsDuring(store, { start: daysUpTo(now, days, store.config.timezone).start, end: now + 1 }, limit);
}

export function activeOverrides(store: Store): Omit<OverrideSet, 'type'>[] {
  return dimensionsOf(store.config)
    .flatMap(([name]) => overrideAt(store, name, store.now()) ?? [])
    .map(({ dimension, score, until, reason }) => ({ dimension, score, until, reason }));
}
