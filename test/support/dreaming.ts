// Nights of dream-digest in this process, counted from 2 March 2026 at 03:30 UTC.

import { DAY } from '../../src/base/clock.ts';
import { dreamDigest } from '../../src/features/dream-digest/dream.ts';
import { recall } from '../../src/features/memory/brain/open.ts';
import { pruneBrain } from '../../src/features/memory/brain/retention.ts';

export const night = (n) => Date.parse('2026-03-02T03:30:00Z') + n * DAY;

export async function dream(box, n, { force = false, dryRun = false } = {}) {
  const store = await box.store({ now: () => night(n), dryRun });
  return dreamDigest(store, force).finally(store.close);
}

export const prune = async (box, n, dryRun = false) =>
  (await pruneBrain(await box.store({ now: () => night(n), dryRun }))).pages;

export const recalled = async (box, query) => (await recall(await box.store(), query, 10)).hits.map(({ page }) => page);
