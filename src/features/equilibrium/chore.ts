// What these say ends up in logs and cron's mail, so it holds no score.

import { count } from '../../base/format.ts';
import type { Chore } from '../../kit/feature.ts';
import { recordSnapshot } from './snapshot.ts';
import { adaptThresholds } from './thresholds.ts';

export const recordEquilibrium: Chore = async (store, signal) =>
  (await recordSnapshot(store, { signal })) ? [`${store.dryRun ? 'Would record' : 'Recorded'} the equilibrium`] : [];

export const updateThresholds: Chore = async (store) => {
  const changes = adaptThresholds(store).length;
  return changes > 0
    ? [`${store.dryRun ? 'Would make' : 'Made'} ${count(changes, 'change')} to the equilibrium thresholds`]
    : [];
};
