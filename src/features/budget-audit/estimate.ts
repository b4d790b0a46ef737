// Recommends a limit from a job's history. The history gives a need, and the need times a margin gives a target.
// A limit moves to the target only when it is below the need or far above the target: that keeps the advice steady.

/**
 * One run's use of a limit, in the limit's unit (seconds or tokens).
 * A cut run only says that the need was at least `value`.
 */
export type RunSample = { value: number; cut: boolean };
export type Caution = 'tight' | 'balanced' | 'safe';
export type Scale = { floor: number; cap: number };
type RaiseCause = 'keeps-being-cut' | 'tail-passes-limit';

export type LimitAdvice =
  | { move: 'keep'; why: 'fits' | 'too-few-runs' }
  | { move: 'raise'; value: number; why: RaiseCause }
  | { move: 'cut' | 'first'; value: number };

export const HEALTHY_RUNS_FOR_A_CUT = 20;

const SMALLEST_CHANGE = 1.1;
const SLACK_BEFORE_A_CUT = 1.5;
// None may be below SMALLEST_CHANGE: that is what makes every raise large enough to be applied.
const MARGINS: Record<Caution, number> = { tight: 1.1, balanced: 1.3, safe: 2 };

/** `runs` are healthy and cut runs, oldest first, at most the newest 200. `current` is the limit in force. */
export function advise(
  runs: readonly RunSample[],
  current: number | null,
  caution: Caution,
  scale: Scale,
): LimitAdvice {
  return adviseWithMargin(runs, current, MARGINS[caution], scale);
}

/** `advise` with the caution as a number, so that the benchmark can sweep it. */
export function adviseWithMargin(
  runs: readonly RunSample[],
  current: number | null,
  margin: number,
  scale: Scale,
): LimitAdvice {
  const healthy = runs.filter((run) => !run.cut).map((run) => run.value);
  // A short history has not shown its tail yet. This widens a new limit, but is never the reason for a raise.
  const widening = 1 + 5 / Math.max(healthy.length, HEALTHY_RUNS_FOR_A_CUT);
  const target = estimateNeed(runs, healthy) * margin * widening;

  if (current !== null && !stoppedAtCap(runs, current, scale)) {
    const cutAt = keepsBeingCutAt(runs, healthy, current);
    if (cutAt !== null) return raise(Math.max(2 * cutAt, target), current, scale, 'keeps-being-cut');
    // Cuts at an older, lower limit have had their raise.
    const unanswered = runs.filter((run) => !run.cut || wasCutAt(run, current));
    if (estimateNeed(unanswered, healthy) > current) return raise(target, current, scale, 'tail-passes-limit');
  }

  if (healthy.length < HEALTHY_RUNS_FOR_A_CUT) return { move: 'keep', why: 'too-few-runs' };
  // A recent cut may be the start of slower times, and tightening now could undo the raise that it caused.
  const calm = runs.slice(-HEALTHY_RUNS_FOR_A_CUT).every((run) => !run.cut);
  const value = Math.max(scale.floor, roundUp(target));
  if (calm && current === null && value <= scale.cap) return { move: 'first', value };
  if (calm && current !== null && value * SLACK_BEFORE_A_CUT <= current) return { move: 'cut', value };
  return { move: 'keep', why: 'fits' };
}

/** The least limit that is comfortable. It is bounded by the healthy runs, so a raise cannot feed itself. */
function estimateNeed(runs: readonly RunSample[], healthy: readonly number[]): number {
  if (healthy.length === 0) return 0;
  // A cut run is a lower bound, believed up to twice the longest healthy run. Past that it is a hang, which would
  // use up any limit.
  const longest = Math.min(Math.max(...runs.map((run) => run.value)), 2 * Math.max(...healthy));
  // The percentile is steady but blind to rare long runs; the longest run sees them.
  return Math.max(2 * quantile(healthy, 0.95), 1.5 * longest);
}

/** The level at which three of the last five runs were cut, or null if there is no such case for a raise. */
function keepsBeingCutAt(runs: readonly RunSample[], healthy: readonly number[], current: number): number | null {
  const lastFive = runs.slice(-5);
  const cuts = lastFive.filter((run) => wasCutAt(run, current)).map((run) => run.value);
  if (cuts.length < 3) return null;
  // A job that has hung before, and still finishes at times, is hanging again. One that became slower stops finishing.
  const farOut = 10 * Math.max(0, ...healthy);
  const hasHung = runs.slice(0, -5).some((run) => run.cut && run.value > farOut);
  if (hasHung && lastFive.some((run) => !run.cut)) return null;
  return Math.max(current, ...cuts);
}

function wasCutAt(run: RunSample, limit: number): boolean {
  return run.cut && run.value >= 0.9 * limit;
}

/** A raise that stopped at the cap leaves the need above it. Going further takes a run that came close to the cap. */
function stoppedAtCap(runs: readonly RunSample[], current: number, { cap }: Scale): boolean {
  return current === cap && runs.every((run) => run.value * SMALLEST_CHANGE <= cap);
}

function raise(wanted: number, current: number, { cap }: Scale, why: RaiseCause): LimitAdvice {
  const value = roundUp(wanted);
  // Up to the cap a raise can apply by itself; past it, the job waits for a person.
  return { move: 'raise', value: cap >= SMALLEST_CHANGE * current ? Math.min(value, cap) : value, why };
}

/** Up to a whole number with two significant digits. */
function roundUp(value: number): number {
  const step = 10 ** Math.max(0, Math.floor(Math.log10(value)) - 1);
  return Math.ceil(value / step) * step;
}

export function quantile(values: readonly number[], p: number): number {
  const sorted = Float64Array.from(values).sort();
  const at = (sorted.length - 1) * p;
  const [below = 0, above = below] = sorted.subarray(Math.floor(at));
  return below + (above - below) * (at % 1);
}
