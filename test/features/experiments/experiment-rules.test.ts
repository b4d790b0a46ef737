import { expect, test } from 'vitest';
import { compare } from '../../../src/features/experiments/compare.ts';
import { repeats } from '../../../src/features/experiments/design.ts';
import { openVerdicts } from '../../../src/features/experiments/verdict.ts';

const lower = (before, after) => compare({ name: 'm', better: 'lower' }, before, after, { chance: 0.05, percent: 5 });
const failures = (failed, runs) => Array.from({ length: runs }, (_, i) => Number(i < failed));

test.each([
  ['a clean drop', [10, 11, 12, 10, 11], [7, 8, 7], 'better'],
  ['a clean rise', [10, 11, 12, 10, 11], [15, 16, 14], 'worse'],
  ['a steady rise too small to matter', [100, 100, 100, 100, 100], [102, 102, 102], 'unclear'],
  ['one slow run', [10, 11, 12, 10, 11], [10, 11, 900], 'unclear'],
  ['a drop within the noise', [5, 20, 9, 14, 12], [6, 13, 10], 'leaning'],
  ['one failure after none', failures(0, 14), failures(1, 3), 'unclear'],
  ['two failures after none', failures(0, 14), failures(2, 3), 'worse'],
  ['two measurements', [1, 1, 1, 1, 1], [9, 9], 'too-few'],
  ['a short baseline', [1, 1, 1, 1], [9, 9, 9], 'too-few'],
  ['negative numbers', [-10, -11, -10, -12, -10], [-20, -21, -22], 'better'],
])('%s', (_name, before, after, outcome) => {
  expect(lower(before, after).outcome).toBe(outcome);
});

test("the chance agrees with the exact one, Fisher's for failures", () => {
  expect(lower([1, 2, 3, 4, 5], [6, 7, 8]).chance).toBeCloseTo(1 / 56, 2);
  // Of the C(20, 6) ways to place six failures, C(10,5)·10 + C(10,6) put five or more in the second half.
  expect(lower(failures(1, 10), failures(5, 10)).chance).toBeCloseTo((252 * 10 + 210) / 38_760, 2);
  expect(
    compare({ name: 'm', better: 'higher' }, [1, 2, 3, 4, 5], [6, 7, 8], { chance: 0.05, percent: 5 }).outcome,
  ).toBe('better');
});

test('noise alone is seldom called a regression or an improvement', () => {
  let seed = 7;
  const noise = (length) =>
    Array.from({ length }, () => {
      seed = (seed * 16_807) % 2_147_483_647;
      return Math.exp((3 * seed) / 2_147_483_647);
    });
  const outcomes = Array.from({ length: 200 }, () => lower(noise(14), noise(3)).outcome);
  for (const outcome of ['worse', 'better'])
    expect(outcomes.filter((each) => each === outcome).length / 200).toBeLessThan(0.1);
});

test('a regression leaves only retiring open, at any time, and nothing is extended twice', () => {
  const open = (outcome, due, extended) => openVerdicts({ outcome }, { due, extended });
  expect([open('worse', false, false), open('worse', true, false), open('better', false, false)]).toEqual([
    ['retire'],
    ['retire'],
    [],
  ]);
  expect(['too-few', 'unclear', 'leaning', 'better'].map((outcome) => open(outcome, true, true))).toEqual([
    ['retire'],
    ['retire'],
    ['retire', 'promote'],
    ['promote', 'retire'],
  ]);
});

const design = (hypothesis, { job = 'digest', name = hypothesis, content = name } = {}) => ({
  hypothesis,
  metric: { name: `${job}.failureRate`, source: 'runs', job },
  proposal: { kind: 'memory', content },
  subject: `memory/${name}`,
});

test('a repeat is known in other words, and a new idea or another job is none', () => {
  const earlier = design('Retrying the feed once will reduce failures of digest', {
    name: 'retry',
    content: 'Retry the feed once before giving up.',
  });
  const isRepeat = (...given) => repeats(design(...given), earlier) !== undefined;
  expect([
    isRepeat('Digest failures are reduced if it retries the feed'),
    isRepeat('A second go helps', { content: 'Before you give up, retry the feed.' }),
    isRepeat('Anything', { name: 'retry' }),
    isRepeat('A shorter prompt will reduce failures of digest'),
    isRepeat('Retrying the feed once will reduce failures of inbox', { job: 'inbox' }),
  ]).toEqual([true, true, true, false, false]);

  const edit = (old, value) => ({
    ...design(`${value}`),
    subject: 'digest timeoutSeconds',
    proposal: { kind: 'cron_edit', old, new: value },
  });
  expect([repeats(edit(60, 120), edit(60, 90)), repeats(edit(60, 30), edit(60, 90))]).toEqual([
    'moves the same limit the same way',
    undefined,
  ]);
});
