import fs from 'node:fs';
import { expect, test } from 'vitest';
import { chooseGoal, questionOn } from '../../../src/features/goal/goal.ts';
import { progressOf } from '../../../src/features/goal/progress.ts';
import { reflect, reflectionsOf } from '../../../src/features/goal/reflections.ts';
import { scorecardOf } from '../../../src/features/goal/scorecard.ts';
import { sandbox } from '../../support/sandbox.ts';

const START = { start: '2026-03-02' };

/** Los Angeles changes its clocks on day 7. */
async function pursuing(time, goal = {}, files = {}) {
  const config = { timezone: 'America/Los_Angeles', goals: { delegate: { ...START, ...goal } } };
  const box = sandbox({ 'loopkeeper.yaml': JSON.stringify(config), ...files });
  const clock = { now: Date.parse(`2026-${time}Z`) };
  const store = await box.store({ now: () => clock.now });
  const save = (date, answers = { energyFulfillment: 5 }) => reflect(store, { date: date && `2026-${date}`, answers });
  return { box, clock, store, save, goal: () => chooseGoal(store) };
}

test.each([
  ['03-02T07:59', 'upcoming', 0, 90, 0],
  ['03-02T08:00', 'active', 1, 89, 1.1],
  ['04-15T07:00', 'active', 45, 45, 50],
  ['05-31T06:59', 'active', 90, 0, 100],
  ['05-31T07:00', 'elapsed', 90, 0, 100],
])('at %s UTC it is %s, on day %i with %i left', async (time, status, dayNumber, daysRemaining, progressPct) => {
  expect((await pursuing(time)).goal()).toMatchObject({
    end: '2026-05-30',
    status,
    dayNumber,
    daysRemaining,
    progressPct,
  });
});

test.each([
  [{ start: '2026-02-30' }, /yaml:1: goals.delegate.start must be a date such as/],
  [{ end: '02/06/2026' }, /end must be a date/],
  [{ end: '2026-03-01' }, /before it starts/],
  [{ end: '2026-03-11', days: 9 }, /from its start to its end is 10/],
  [{ end: '2126-03-11' }, /the most is 3660/],
])('the dates %j are refused', async (dates, cause) => {
  await expect(pursuing('03-05T20:00', dates).then(({ goal }) => goal())).rejects.toThrow(cause);
});

test('of several goals, the one under way is taken', async () => {
  const { store } = await pursuing('03-05T20:00');
  const among = (goals, name) => () => chooseGoal({ ...store, config: { goals } }, name).name;
  const old = { start: '2025-01-01' };
  expect([among({ old, a: START })(), among({ old, a: START }, 'old')()]).toEqual(['a', 'old']);
  expect(among({ a: START, b: START })).toThrow('Choose a goal with --goal: a, b.');
  expect(among({ focus: START }, 'focsu')).toThrow('Did you mean focus?');
  expect(among({})).toThrow('No goal is set');
});

test('the questions take turns, and an answer keeps its own', async () => {
  const { store, goal, save } = await pursuing('03-05T20:00', { questions: ['A?', 'B?', 'C?'] });
  expect(['02', '03', '04', '05'].map((day) => questionOn(store, goal(), `2026-03-${day}`))).toEqual([
    'A?',
    'B?',
    'C?',
    'A?',
  ]);
  save('03-03', { rotationAnswer: 'Yes.' });
  store.config.goals.delegate.questions = ['D?'];
  expect(save('03-03')).toMatchObject({ rotationQuestion: 'B?', rotationAnswer: 'Yes.', energyFulfillment: 5 });
});

test.each([
  [undefined, { energyFulfillment: 0 }, '1 to 10'],
  [undefined, { energyFulfillment: '11' }, '1 to 10'],
  [undefined, { energyFulfillment: 5.5 }, '1 to 10'],
  [undefined, { notes: 'x'.repeat(4001) }, 'at most 4000'],
  [undefined, { notes: ' ' }, 'at least one answer'],
  [undefined, { mood: 'fine' }, 'not "mood"'],
  [undefined, { figures: { other: 1 } }, 'not among'],
  [undefined, { figures: { calls: '1,250' } }, 'must be a number'],
  ['03-01', undefined, 'starts on 2026-03-02'],
  ['03-06', undefined, 'has not come yet'],
  ['05-31', undefined, 'last day on 2026-05-30'],
  ['3-5', undefined, 'A date is written like'],
])('a reflection for %s is refused (%#), and nothing is saved', async (date, answers, cause) => {
  const { box, save } = await pursuing('03-05T20:00', { figures: { calls: {} } });
  expect(() => save(date, answers)).toThrow(cause);
  expect(box.exists('state/goals.jsonl')).toBe(false);
});

test('a reflection is private, masked, added to, saved once, and outlasts a torn line', async () => {
  const { box, store, goal, save } = await pursuing('03-05T20:00', {}, { '.env': 'TOKEN=hunter2hunter2' });
  save(undefined, { notes: 'It is hunter2hunter2', highestLeverage: 'A', energyFulfillment: 1 });
  box.append('state/goals.jsonl', '{"torn');
  for (const _ of [1, 2]) save(undefined, { highestLeverage: '', energyFulfillment: '10' });
  const [saved] = reflectionsOf(store, goal());
  expect([saved.day, saved.energyFulfillment, saved.highestLeverage, saved.notes]).toEqual([
    4,
    10,
    undefined,
    expect.stringMatching(/^It is (?!hunter)/),
  ]);
  expect([box.ledger('goals').length, fs.statSync(box.at('state/goals.jsonl')).mode & 0o777]).toEqual([2, 0o600]);
});

test.each([
  ['03-09T20:00', { streak: 2, missed: 2, completionPct: 71.4, energy: { last7Days: 7, weekBefore: 2, overall: 6 } }],
  ['03-10T20:00', { streak: 0, missed: 3 }],
  ['03-14T20:00', { energy: { last7Days: 10 } }],
  ['03-15T20:00', { energy: { last7Days: null } }],
  ['07-01T20:00', { streak: 0, missed: 85, today: null }],
])('at %s the scorecard has %j', async (time, expected) => {
  const { store, goal, save } = await pursuing(time);
  for (const [i, day] of ['02', '03', '04', '07', '08'].entries()) save(`03-${day}`, { energyFulfillment: 2 * i + 2 });
  expect(await scorecardOf(store, goal())).toMatchObject({ done: 5, longestStreak: 3, ...expected });
});

test('a figure is known until it is 168 hours old, from a reflection or a file', async () => {
  const figures = {
    focus: { baseline: 20, target: 60 },
    support: { baseline: 10, target: 2, file: 'a.csv', date: 'day', value: 'hours' },
    gone: { file: 'gone.json' },
  };
  const files = { 'a.csv': '\ufeffSupport\r\n\r\nday;hours\r\n27.02.2026;9,5\r\n10.03.2026;6,0\r\n' };
  const { store, clock, goal, save } = await pursuing('03-18T07:00', { figures }, files);
  save('03-10', { figures: { focus: '30%' } });
  expect(await progressOf(store, goal())).toMatchObject([
    { value: 30, progressPct: 25 },
    { value: 6, progressPct: 50 },
    { state: 'unknown', why: 'gone.json does not exist' },
  ]);
  clock.now += 1;
  const stale = { state: 'unknown', value: null, progressPct: null, why: 'it is 7 days old, and maxAgeHours is 168' };
  expect((await progressOf(store, goal())).slice(0, 2)).toMatchObject([stale, stale]);
});

test('the commands', async () => {
  const { box } = await pursuing('03-05T20:00', { days: 10, figures: { focus: { target: 50 } } });
  const goal = (line, time = '03-04T20:00') => box.run(`loopkeeper goal ${line} --at 2026-${time}Z`);
  const before = box.snapshot();
  expect([(await goal('reflect --energy 7 --dry-run --json')).json.day, box.snapshot()]).toEqual([3, before]);
  await goal('reflect --date yesterday --energy 7 --figure focus=12,5');
  const [status, timeline, list, none, late, verified] = await Promise.all([
    goal('--json'),
    goal('timeline'),
    goal('reflections --json'),
    goal('reflections today'),
    goal('scorecard', '04-01T20:00'),
    box.run('loopkeeper verify'),
  ]);
  expect(status.json).toMatchObject({ dayNumber: 3, streak: 1, reflected: false, figures: [{ progressPct: 25 }] });
  expect(timeline.stdout).toMatch(/1 {2}2026-03-02 {2}x # \? \. \. \. \. {2}- 7 .*\n +2 {2}2026-03-09 {2}\. \. \.\n/);
  expect([list.json.reflections.length, none.code, verified.code]).toEqual([1, 1, 0]);
  expect(late.stdout).toMatch(/has elapsed.*ended 21 days ago[\s\S]*focus +unknown/);
});
