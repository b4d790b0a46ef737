import { expect, test } from 'vitest';
import { DAY, HOUR, iso } from '../../../src/base/clock.ts';
import { clearOverride, setMode, setOverride } from '../../../src/features/equilibrium/controls.ts';
import { rate, scoreOf, trendOf } from '../../../src/features/equilibrium/dimensions.ts';
import { cooldownHours, currentSnapshot, recordSnapshot } from '../../../src/features/equilibrium/snapshot.ts';
import { STARTER_DIMENSIONS } from '../../../src/features/equilibrium/starter.ts';
import { history } from '../../../src/features/equilibrium/views.ts';
import { taskLedger } from '../../../src/features/tasks/ledger.ts';
import { anyone, balanced, NOON, scoring } from '../../support/equilibrium.ts';
import { parseConfig } from '../../support/features.ts';

const weights = ({ dimensions }) => dimensions.map(({ weight }) => weight);
const gaps = ({ topGaps }) => topGaps.map(({ dimension }) => dimension);

test.each([
  [-5, 0],
  [0, 0],
  [75, 50],
  [150, 100],
  [600, 100],
  [750, 75],
  [2000, 50],
])('on a scale that rises and falls, %d scores %d', (value, score) => {
  expect(scoreOf(value, { 900: 50, 0: 0, 150: 100, 600: 100 })).toBe(score);
});

test.each([
  [100, 'none', 1],
  [80, 'none', 1],
  [79.9, 'low', 2],
  [60, 'low', 2],
  [59.9, 'moderate', 3],
  [40, 'moderate', 3],
  [39.9, 'high', 4],
  [20, 'high', 4],
  [19.9, 'critical', 5],
  [0, 'critical', 5],
  [null, 'unknown', null],
])('against a threshold of 80, %s is %s, with escalation %s', (score, severity, suggestedEscalation) => {
  expect(rate(score, 80)).toEqual({ score, severity, suggestedEscalation });
});

test.each([
  [55, [40, 60], 'improving'],
  [54.9, [40, 60], 'stable'],
  [45.1, [40, 60], 'stable'],
  [45, [40, 60], 'declining'],
  [50, [], 'unknown'],
  [null, [50], 'unknown'],
])('%s after %j is %s', (score, earlier, trend) => {
  expect(trendOf(score, earlier)).toBe(trend);
});

test('the trend is against the seven days before today, and history keeps each snapshot', async () => {
  const { store, clock, signal } = await scoring({ a: 0 });
  const trendOn = async (day, score) => {
    clock.now = NOON + day * DAY;
    signal('a', String(score));
    return (await recordSnapshot(store)).dimensions[0].trend;
  };
  const trends = [await trendOn(0, 0), await trendOn(0, 0), await trendOn(7, 60), await trendOn(8, 60)];
  expect(trends).toEqual(['unknown', 'unknown', 'improving', 'stable']);
  const composites = (options) => history(store, options).map(({ composite }) => composite);
  expect([composites({ days: 8 }), composites({ days: 9 }), composites({ days: 9, limit: 3 })]).toEqual([
    [60, 60],
    [0, 0, 60, 60],
    [0, 60, 60],
  ]);
});

test('an unknown dimension leaves the composite and the gaps', async () => {
  const { store, box } = await scoring({ a: [40, { weight: 3 }], b: 80, c: [null, { weight: 9 }] });
  const snapshot = await currentSnapshot(store);
  expect([snapshot.composite, weights(snapshot), gaps(snapshot)]).toEqual([50, [0.75, 0.25, 0], ['a']]);
  expect(snapshot.dimensions[2]).toMatchObject({
    score: null,
    severity: 'unknown',
    trend: 'unknown',
    dataAgeHours: null,
  });
  for (const file of ['a', 'b']) box.remove(file);
  expect(await currentSnapshot(store)).toMatchObject({ composite: null, topGaps: [] });
});

test.each([
  [54.9, ['heavy', 'light']],
  [55.1, ['light', 'heavy']],
])('gaps rank by score less 50 times the weight: a heavy %d against a light 30', async (score, order) => {
  const { store } = await scoring({ light: 30, heavy: [score, { weight: 3 }] });
  expect(gaps(await currentSnapshot(store))).toEqual(order);
});

test('there are three top gaps at the most, and none that is met or has no weight', async () => {
  const { store } = await scoring({ a: 69.9, b: 70, c: [0, { weight: 0 }], d: 10, e: 20, f: 30 });
  expect(gaps(await currentSnapshot(store))).toEqual(['d', 'e', 'f']);
  for (const name of ['d', 'e']) setOverride(store, anyone, name, 100);
  expect(gaps(await currentSnapshot(store))).toEqual(['f', 'a']);
});

test.each([
  [40, undefined, [0.3333, 0.3333, 0.3333]],
  [39.9, undefined, [0.4, 0.4, 0.2]],
  [null, undefined, [0, 0.5, 0.5]],
  [59.9, { below: 60, factor: 0 }, [0.5, 0.5, 0]],
])('a physiological score of %s under the rule %j gives the weights %j', async (score, layerRule, expected) => {
  const body = { layer: 'physiological' };
  const { store } = await scoring({ sleep: [score, body], training: [90, body], inbox: 10 }, { layerRule });
  expect(weights(await currentSnapshot(store))).toEqual(expected);
});

test('a mode reweights until its time is up', async () => {
  const { store, clock } = await scoring({ sleep: [40, { modes: { recovery: 3 } }], inbox: 80 });
  setMode(store, anyone, 'Recovery', { lasts: '2h' });
  clock.now += 2 * HOUR - 1;
  expect(await currentSnapshot(store)).toMatchObject({ mode: 'recovery', composite: 50 });
  clock.now += 1;
  expect(await currentSnapshot(store)).toMatchObject({ mode: 'maintenance', composite: 60 });
});

test('an override holds a score, even an unknown one, until its time is up or it is cleared', async () => {
  const { store, clock } = await scoring({ a: 90, b: null });
  const scores = async () => (await currentSnapshot(store)).dimensions.map(({ score }) => score);
  setOverride(store, anyone, 'a', '20');
  setOverride(store, anyone, 'b', 0, { lasts: '30d' });
  clock.now += DAY - 1;
  expect(await scores()).toEqual([20, 0]);
  expect((await currentSnapshot(store)).dimensions[0].details.measured).toBe(90);
  clock.now += 1;
  clearOverride(store, anyone, 'b');
  expect(await scores()).toEqual([90, null]);
});

test.each([
  [(store) => setOverride(store, anyone, 'slep', 5), 'Did you mean sleep?'],
  [(store) => setOverride(store, anyone, 'sleep', '100.1'), 'from 0 to 100'],
  [(store) => setOverride(store, anyone, 'sleep', ''), 'from 0 to 100'],
  [(store) => setOverride(store, anyone, 'sleep', 5, { lasts: '30d 1m' }), '30 days at the most'],
  [(store) => setOverride(store, anyone, 'sleep', 5, { lasts: '12' }), 'something like 90m'],
  [(store) => setOverride(store, anyone, 'sleep', 5, { reason: 'x'.repeat(201) }), 'the most is 200'],
  [(store) => clearOverride(store, anyone, 'sleep'), 'has no override'],
  [(store) => setMode(store, anyone, 'holiday'), 'They are maintenance, crunch, recovery, vacation'],
])('a bad request records nothing: %#', async (ask, cause) => {
  const { store, box } = await scoring({ sleep: 50 });
  expect(() => ask(store)).toThrow(cause);
  expect(box.ledger('equilibrium')).toEqual([]);
});

test('in the health of runs each job counts once, and in commitments only open tasks do', async () => {
  const { store, box, reopen } = await balanced({ dimensions: { runs: { from: 'runs' }, tasks: { from: 'tasks' } } });
  expect((await currentSnapshot(store)).composite).toBe(null);
  const at = NOON - HOUR;
  await box.seed('often', [...Array(20).fill(1), { status: 'cancelled' }], { at });
  await box.seed('daily', [1, { status: 'timeout' }, { status: 'error', at: NOON - 7 * DAY }], { at });
  const task = (id, dueAt) => ({
    type: 'task.created',
    task: id,
    title: id,
    state: 'INIT',
    round: 1,
    dueAt,
    author: 'a',
  });
  const tasks = [task('T1', iso(NOON - 1)), task('T2', iso(NOON)), task('T3'), task('T4'), task('T5', iso(0))];
  store.append(taskLedger, ...tasks, { type: 'task.moved', task: 'T5', from: 'INIT', state: 'CANCELLED', round: 1 });
  expect((await currentSnapshot(await reopen())).dimensions).toMatchObject([
    { score: 75, gap: 'failed runs of daily (1 of 2) in the last 7 days' },
    { score: 75, gap: '1 of 4 open tasks overdue: T1', details: { items: 4 } },
  ]);
});

test('the starter waits 2 hours on fast dimensions and 12 on relationships, and recovery favours rest', () => {
  const config = parseConfig(JSON.stringify({ equilibrium: { dimensions: STARTER_DIMENSIONS } }), 'f');
  const names = ['inbox', 'system_health', 'relationships', 'sleep', 'constructor'];
  expect(names.map((name) => cooldownHours(config, name))).toEqual([2, 2, 12, 6, 6]);
  const { sleep, relationships, inbox } = config.equilibrium.dimensions;
  expect([sleep, relationships, inbox].map(({ modes }) => Math.sign(modes.recovery - 1))).toEqual([1, 1, -1]);
});

test.each([
  ['dimensions: { a: { weight: 1 } }', 'a must be a dimension with a file, a command or "from"'],
  ['dimensions: { a: { file: x, from: runs } }', 'a.from must be left out when it has file'],
  ['dimensions: { a: { file: x, lastDays: 3 } }', 'a.date is missing'],
  ['dimensions: { a: { file: x, scale: { 5: 0 } } }', 'a.scale must be two or more'],
  ['dimensions: { a: { file: x, scale: { "7:30": 100, "5:00": 0 } } }', 'a.scale must be two or more'],
  ['dimensions: { a: { file: x, minThreshold: 50 } }', 'a.maxThreshold is missing'],
  ['dimensions: { a: { file: x, minThreshold: 75, maxThreshold: 90 } }', 'from minThreshold to maxThreshold, not 70'],
  ['gates: { g: { type: soft, dimension: a } }', 'g.dimension must be a declared dimension'],
  ['gates: { g: { type: hard, dimension: a } }', 'the kinds, targets or domains that it blocks'],
  ['gates: { g: { type: hard, dimension: a, kinds: comand } }', 'g.kinds must be cron_edit'],
  ['gates: { g: { type: scope, dimension: a } }', 'g.most is missing'],
  ['gates: { g: { type: tempo, dimension: a, factor: 2 } }', 'g.factor must be a number from 0 to 1'],
  ['gates: { g: { type: upgrade, dimension: a, most: 2 } }', 'g.most must be left out when the type is upgrade'],
])('the config refuses %s', (line, cause) => {
  expect(() => parseConfig(`equilibrium:\n  ${line}`, 'f')).toThrow(new RegExp(`f:2: .*${cause}`));
});
