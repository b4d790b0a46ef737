import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  advise,
  type Caution,
  HEALTHY_RUNS_FOR_A_CUT,
  type LimitAdvice,
  type RunSample,
} from '../../../src/features/budget-audit/estimate.ts';

const SECONDS = { floor: 30, cap: 7200 };
const ok = (value: number, times = 1): RunSample[] => Array.from({ length: times }, () => ({ value, cut: false }));
const cut = (value: number, times = 1): RunSample[] => Array.from({ length: times }, () => ({ value, cut: true }));
const ask = (runs: RunSample[], current: number | null): LimitAdvice => advise(runs, current, 'balanced', SECONDS);
const after = <T>(advice: LimitAdvice, current: T): number | T => (advice.move === 'keep' ? current : advice.value);

/** Runs the needs under a limit that follows the advice after each run, and returns every limit that was in force. */
function follow(needs: number[], start: number): number[] {
  const limits = [start];
  const seen: RunSample[] = [];
  let limit = start;
  for (const need of needs) {
    seen.push({ value: Math.min(need, limit), cut: need > limit });
    limit = after(ask(seen.slice(-200), limit), limit);
    if (limit !== limits.at(-1)) limits.push(limit);
  }
  return limits;
}

/** Durations spread between half of `typical` and one and a half times it. */
const around = (typical: number, length: number): number[] =>
  Array.from({ length }, (_, i) => typical * (0.5 + ((i * 0.618) % 1)));

describe('examples', () => {
  const fits = { move: 'keep', why: 'fits' };
  const tooFew = { move: 'keep', why: 'too-few-runs' };
  const keepsBeingCut = (value: number) => ({ move: 'raise', value, why: 'keeps-being-cut' });
  const tailPasses = (value: number) => ({ move: 'raise', value, why: 'tail-passes-limit' });

  test.each<[string, RunSample[], number | null, object]>([
    ['no runs', [], 60, tooFew],
    ['two cuts and nothing else', cut(60, 2), 60, tooFew],
    ['three cuts double the limit, below the floor too', cut(1, 3), 1, keepsBeingCut(2)],
    ['three cuts in five', [...cut(60), ...ok(10), ...cut(60), ...ok(10), ...cut(60)], 60, keepsBeingCut(120)],
    ['cuts at an older limit', [...ok(50, 5), ...cut(100, 3)], 120, tooFew],
    ['a few short runs', ok(10, 3), 60, tooFew],
    ['runs close to the limit', ok(50, 3), 60, tailPasses(170)],
    ['a cut among runs not far below', [...ok(120, 30), ...cut(300), ...ok(120, 9)], 300, tailPasses(530)],
    ['a hang among short runs', [...ok(10, 30), ...cut(300), ...ok(10, 9)], 300, fits],
    ['19 runs are too few for a cut', ok(100, 19), 3600, tooFew],
    ['20 are enough', ok(100, 20), 3600, { move: 'cut', value: 330 }],
    ['200 allow a closer one', ok(100, 200), 3600, { move: 'cut', value: 270 }],
    ['a little slack is left alone', ok(100, 200), 400, fits],
    ['a cut stops at the floor', ok(1, 20), 3600, { move: 'cut', value: 30 }],
    ['a first limit', ok(100, 20), null, { move: 'first', value: 330 }],
    ['no first limit above the cap', ok(5000, 20), null, fits],
    ['a raise stops at the cap', cut(6500, 3), 6500, keepsBeingCut(7200)],
    ['and rests there', cut(6500, 3), 7200, tooFew],
    ['cuts at the cap go past it', cut(7200, 3), 7200, keepsBeingCut(15000)],
    ['so do cuts just under it', cut(7000, 3), 7000, keepsBeingCut(14000)],
  ])('%s', (_name, runs, current, expected) => {
    expect(ask(runs, current)).toEqual(expected);
  });

  test('tokens follow the same rule', () => {
    const tokens = { floor: 1024, cap: 32768 };
    expect(advise(ok(1000, 20), 32768, 'balanced', tokens)).toEqual({ move: 'cut', value: 3300 });
    expect(advise(ok(50, 20), 32768, 'balanced', tokens)).toEqual({ move: 'cut', value: 1024 });
  });
});

describe('over time', () => {
  test('a steady job gets one change', () => {
    expect(follow(around(100, 500), 3600)).toHaveLength(2);
  });

  test('a hang in every tenth run raises nothing', () => {
    const needs = around(10, 500).map((need, i) => (i % 10 === 9 ? Number.POSITIVE_INFINITY : need));
    expect(follow(needs, 300)).toEqual([300]);
  });

  test('bursts of hangs get one raise, however long they go on', () => {
    const needs = around(10, 500).map((need, i) => (i % 15 >= 12 ? Number.POSITIVE_INFINITY : need));
    expect(follow(needs, 300)).toEqual([300, 600]);
  });

  test('a job that becomes ten times slower is followed', () => {
    const limits = follow([...around(20, 200), ...around(200, 30)], 100);
    expect(limits.at(-1)).toBeGreaterThan(300);
    expect(limits).toEqual(limits.toSorted((a, b) => a - b));
  });

  test('a job that becomes ten times faster is followed', () => {
    expect(follow([...around(200, 200), ...around(20, 200)], 900).at(-1)).toBeLessThan(120);
  });
});

describe('for any history', () => {
  const cautions: Caution[] = ['tight', 'balanced', 'safe'];
  // No run outlasts the limit in force; `load` is how much of it the longest healthy run may take.
  const cases = fc
    .record({
      limit: fc.oneof(fc.integer({ min: 1, max: 100 }), fc.integer({ min: 100, max: 9000 })),
      unset: fc.boolean(),
      load: fc.constantFrom(0.01, 0.1, 0.4, 1),
      cutPercent: fc.constantFrom(0, 0, 5, 60, 100),
      caution: fc.constantFrom(...cautions),
      draws: fc.array(fc.tuple(fc.integer({ min: 1, max: 1000 }), fc.nat(99)), { maxLength: 80, size: 'max' }),
    })
    .map(({ limit, unset, load, cutPercent, caution, draws }) => ({
      caution,
      current: unset ? null : limit,
      runs: draws.map(([share, roll]): RunSample => {
        if (roll >= cutPercent) return { value: (limit * load * share) / 1000, cut: false };
        return { value: limit * Math.min(1, share / 300), cut: true };
      }),
    }));
  const always = (check: (one: typeof cases extends fc.Arbitrary<infer T> ? T : never) => void): void =>
    fc.assert(fc.property(cases, check), { seed: 7, numRuns: 2000 });

  test('a change is a whole number and at least 1.1 times away', () => {
    always(({ runs, current, caution }) => {
      const advice = advise(runs, current, caution, SECONDS);
      if (advice.move === 'keep') return;
      expect(Number.isInteger(advice.value)).toBe(true);
      expect(advice.move === 'first').toBe(current === null);
      if (current === null) return;
      expect(advice.move === 'raise' ? advice.value / current : current / advice.value).toBeGreaterThanOrEqual(1.1);
      if (current * 1.1 <= SECONDS.cap) expect(advice.value).toBeLessThanOrEqual(SECONDS.cap);
    });
  });

  test('a cut or a first limit has a sample and would have spared all of it', () => {
    always(({ runs, current, caution }) => {
      const advice = advise(runs, current, caution, SECONDS);
      if (advice.move !== 'cut' && advice.move !== 'first') return;
      const healthy = runs.filter((run) => !run.cut).map((run) => run.value);
      expect(healthy.length).toBeGreaterThanOrEqual(HEALTHY_RUNS_FOR_A_CUT);
      expect(advice.value).toBeGreaterThan(Math.max(...healthy));
      expect(advice.value).toBeGreaterThanOrEqual(SECONDS.floor);
    });
  });

  test('advice that was taken is followed by keep', () => {
    always(({ runs, current, caution }) => {
      const next = after(advise(runs, current, caution, SECONDS), current);
      expect(advise(runs, next, caution, SECONDS).move).toBe('keep');
    });
  });

  test('more caution never gives a lower limit', () => {
    always(({ runs, current }) => {
      const unlimited = current ?? Number.MAX_VALUE;
      const limits = cautions.map((caution) => after(advise(runs, current, caution, SECONDS), unlimited));
      expect(limits).toEqual(limits.toSorted((a, b) => a - b));
    });
  });
});
