// What these say ends up in logs and cron's mail, so it holds no score.
import { recordSnapshot } from '../../../equilibrium/snapshot.ts';
import { adaptThresholds } from '../../../equilibrium/thresholds.ts';
import { count } from '../../../store/format.ts';
import type { Chore } from './chore.ts';

const snapshot: Chore = async (store, signal) =>
  (await recordSnapshot(store, { signal })) ? [`${store.dryRun ? 'Would record' : 'Recorded'} the equilibrium`] : [];

const thresholds: Chore = async (store) => {
  const changes = adaptThresholds(store).length;
  return changes > 0
    ? [`${store.dryRun ? 'Would make' : 'Made'} ${count(changes, 'change')} to the equilibrium thresholds`]
    : [];
};

/** Thresholds come first, so that the snapshot is judged by today's. */
export const equilibriumChores: Chore[] = [thresholds, snapshot];
