import { expect, test } from 'vitest';
import { DAY } from '../../../src/base/clock.ts';
import { recordSnapshot } from '../../../src/features/equilibrium/snapshot.ts';
import { adapted, adaptThresholds, thresholdStatus } from '../../../src/features/equilibrium/thresholds.ts';
import { NOON, scoring } from '../../support/equilibrium.ts';

const BOUNDS = { minThreshold: 65, maxThreshold: 75 };

test.each([
  [70, 17, 20, 70],
  [70, 18, 21, 72],
  [70, 25, 30, 70],
  [70, 26, 30, 72],
  [70, 18, 30, 70],
  [70, 17, 29, 68],
  [70, 19, 19, 70],
  [74, 30, 30, 75],
  [75, 30, 30, 75],
  [66, 0, 30, 65],
  [65, 0, 30, 65],
])('%d, met on %d of %d days, becomes %d', (threshold, metDays, knownDays, expected) => {
  expect(adapted(threshold, { metDays, knownDays }, BOUNDS)).toBe(expected);
});

/** Scores 90 on `high` and 10 on `low` every day, and does the nightly check on the days that `isChecked`. */
async function live(days, isChecked) {
  const forEver = { maxAgeHours: 9999 };
  const world = await scoring({
    high: [90, { ...BOUNDS, ...forEver }],
    low: [10, { ...BOUNDS, ...forEver }],
    fixed: [90, forEver],
  });
  for (let day = 0; day <= days; day += 1) {
    world.clock.now = NOON + day * DAY;
    if (isChecked(day)) for (const _ of [1, 2]) adaptThresholds(world.store);
    await recordSnapshot(world.store);
  }
  const changes = world.box
    .ledger('equilibrium', { type: 'threshold.changed' })
    .map((line) => `${Math.ceil((Date.parse(line.day) - NOON) / DAY)} ${line.dimension} ${line.new}`);
  return { ...world, changes };
}

test.each([
  ['every night', () => true],
  ['after missed nights', (day) => [0, 33, 52].includes(day)],
])('checked %s, thresholds move after 30 days, then weekly, and stop at their bounds', async (_, isChecked) => {
  const { changes, store } = await live(52, isChecked);
  expect(changes).toEqual(['30 high 72', '30 low 68', '37 high 74', '37 low 66', '44 high 75', '44 low 65']);
  expect(thresholdStatus(store).thresholds.map(({ threshold }) => threshold)).toEqual([75, 65, 70]);
});

test('an edit of the declared threshold ends the adapted one for good', async () => {
  const { box, reopen } = await live(30, (day) => day === 30);
  const original = box.read('loopkeeper.yaml');
  const thresholdWith = async (config) => {
    box.write('loopkeeper.yaml', config);
    return (await recordSnapshot(await reopen())).dimensions[0].threshold;
  };
  expect(await thresholdWith(original)).toBe(72);
  expect(await thresholdWith(original.replace('"maxThreshold":75', '"maxThreshold":71'))).toBe(71);
  expect(await thresholdWith(original.replace('"minT', '"threshold":66,"minT'))).toBe(66);
  expect(await thresholdWith(original)).toBe(70);
});
