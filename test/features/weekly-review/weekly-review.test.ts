import { expect, test } from 'vitest';
import { DAY, HOUR } from '../../../src/base/clock.ts';
import { fileAction } from '../../../src/core/actions/file.ts';
import { takeBack } from '../../../src/core/actions/operator.ts';
import { alertBudget } from '../../../src/core/alerts/standing.ts';
import { tell } from '../../../src/core/alerts/tell.ts';
import { recordSnapshot } from '../../../src/features/equilibrium/snapshot.ts';
import { settleTrust } from '../../../src/features/trust/hooks.ts';
import { gatherReview } from '../../../src/features/weekly-review/gather.ts';
import { reviewIfDue, weeklyReview } from '../../../src/features/weekly-review/review.ts';
import { balanced, modeOf, NOON, scoring } from '../../support/equilibrium.ts';
import { AUTO_NOTES } from '../../support/proposals.ts';
import { sandbox } from '../../support/sandbox.ts';

const RATIONED = { alerts: { budget: { enabled: true } }, notify: { command: 'cat >> inbox' } };

async function overflowing(store) {
  for (const n of [1, 2, 3, 4])
    await tell(store, { kind: 'report', subject: `${n}`, name: `r${n}`, message: `News ${n}` });
  return (await alertBudget(store)).overflow.map(({ message }) => message);
}

test('each day counts once, beside the week before, and an unknown is no number', async () => {
  const gates = { rest: { type: 'upgrade', dimension: 'sleep' } };
  const { store, clock, signal } = await scoring({ sleep: 0, inbox: null }, { gates });
  const nights = [
    [14, 0],
    [7, 90],
    [3, 80],
    [0.2, 30],
    [0.1, 40],
    [0, 50],
  ];
  for (const [daysAgo, score] of nights) {
    clock.now = NOON - daysAgo * DAY;
    signal('sleep', String(score));
    await recordSnapshot(store);
  }
  const review = await gatherReview(store);
  expect(review.scores.dimensions).toMatchObject([
    { mean: 60, weekBefore: 90, trend: 'declining', lowest: 40, knownDays: 2, daysUnder: 1 },
    { mean: null, weekBefore: null, trend: 'unknown', lowest: null, knownDays: 0 },
  ]);
  expect(review.gates).toMatchObject([{ gate: 'rest', state: 'closed', closings: 1 }]);
});

test('it has the spend, the changes and the trust of its own week', async () => {
  const trust = { domains: { notes: { kinds: 'memory', initial: 0.9, ceiling: 1 } } };
  const { box, reopen, clock } = await balanced(undefined, {}, { ...AUTO_NOTES, trust });
  await box.seed('digest', [
    { at: NOON - 7 * DAY, billing: 'api', realUsd: 4 },
    { at: NOON - 7 * DAY + 1, billing: 'api', realUsd: 0.25 },
    { at: NOON - HOUR, billing: 'api', cost: 'unknown' },
    { at: NOON - HOUR, billing: 'subscription', imputedUsd: 9 },
  ]);
  const store = await reopen();
  clock.now -= HOUR;
  const add = (name) => fileAction(store, { kind: 'memory', name, content: `About ${name}.` }, { source: 'test' });
  const [stays, goes] = [await add('stays'), await add('goes')];
  await takeBack(store, goes.id, { why: 'it was wrong' });
  clock.now = NOON;
  expect(await gatherReview(store)).toMatchObject({
    spend: { realUsd: 0.25, weekBeforeRealUsd: 4, imputedUsd: 9, unknownRuns: 1, byJob: [{ job: 'digest' }] },
    changes: { applied: [{ id: stays.id }], rolledBack: [{ id: goes.id, why: 'it was wrong' }], kept: [] },
    trust: [{ domain: 'notes', weekAgo: 0.9, score: 0.8 }],
  });

  await fileAction(store, { kind: 'command', argv: ['true'] }, { source: 'test' });
  clock.now += DAY;
  settleTrust(store);
  expect((await gatherReview(store)).changes).toMatchObject({ applied: [], kept: [{ id: stays.id }], pending: 1 });
  clock.now += 14 * DAY;
  expect((await gatherReview(store)).changes).toMatchObject({ kept: [], pending: 0 });
});

test('its letter carries the overflow and no score, and a rerun loses neither', async () => {
  const { store, box } = await scoring({ sleep: 13.7 }, {}, RATIONED);
  await recordSnapshot(store);
  const held = await overflowing(store);
  expect(held).toEqual(['News 3', 'News 4']);
  await weeklyReview(store, { send: false });
  expect(box.read('inbox')).not.toContain('News 3');

  await weeklyReview(store);
  const { file } = await weeklyReview(store);
  expect((await alertBudget(store)).overflow).toEqual([]);
  expect(box.read('inbox').match(/News \d/g)).toEqual(['News 1', 'News 2', ...held]);
  expect(box.read(file).match(/News \d/g)).toEqual(held);
  expect([box.read(file).includes('| sleep | 13.7 |'), modeOf(box, file)]).toEqual([true, '600']);
  expect(box.read('inbox')).not.toMatch(/sleep|13\.7/);
});

test.each([
  ['a dimension', { equilibrium: { dimensions: { a: { file: 'a' } } } }, [0, 7, 16]],
  ['a domain', { trust: { domains: { ops: {} } } }, [0, 7, 16]],
  ['an alert budget', RATIONED, [0, 7, 16]],
  ['only a notifier', { notify: RATIONED.notify }, []],
])('with %s, upkeep writes it on the right days', async (_name, config, expected) => {
  const { store, clock } = await balanced(undefined, {}, config);
  const written = [];
  for (const day of [0, 0, 6, 7, 7, 13, 16, 22]) {
    clock.now = NOON + day * DAY;
    if ((await reviewIfDue(store)).length > 0) written.push(day);
  }
  expect(written).toEqual(expected);
});

test('a page that was not sent does not put the letter off', async () => {
  const { store, box } = await balanced(undefined, {}, RATIONED);
  await overflowing(store);
  await weeklyReview(store, { send: false });
  await reviewIfDue(store);
  expect(box.read('inbox')).toContain('News 4');
});

test('a letter that cannot be delivered leaves the overflow held', async () => {
  const { store, box, reopen } = await balanced(undefined, {}, RATIONED);
  await overflowing(store);
  box.write('loopkeeper.yaml', JSON.stringify({ ...RATIONED, notify: { command: 'exit 7' } }));
  const broken = await reopen();
  expect((await weeklyReview(broken)).undelivered).toContain('exited 7');
  expect((await alertBudget(broken)).overflow).toHaveLength(2);
});

test('it needs no config, and a dry run writes nothing', async () => {
  const box = sandbox();
  const before = box.snapshot();
  expect((await box.run('loopkeeper weekly-review --dry-run --json')).json.scores.composite.mean).toBe(null);
  expect(box.snapshot()).toEqual(before);
  const { code, stdout } = await box.run('loopkeeper weekly-review --at 2026-03-14T18:00Z');
  expect([code, stdout]).toEqual([0, expect.stringContaining('The week from 2026-03-07 18:00 to 2026-03-14 18:00')]);
  expect(box.exists('state/reviews/weekly-review-2026-03-14.md')).toBe(true);
});
