// The arithmetic of trust, and what each level of firebreak lets through: pure functions.

import type { Mode } from '../../config/schema.ts';
import type { ActionState } from '../../core/actions/ledger.ts';
import type { Level } from './config.ts';
import type { TrustOutcome } from './ledger.ts';

/** One failure undoes five successes. */
const STEPS: Record<TrustOutcome | 'unused', number> = {
  kept: 0.02,
  failed: -0.1,
  rolled_back: -0.1,
  undone: -0.1,
  unused: -0.01,
};

export const trustOutcomeOf = (state: ActionState): TrustOutcome | undefined =>
  Object.hasOwn(STEPS, state) ? (state as TrustOutcome) : undefined;

/** Loosest first. */
const LEVELS: readonly Level[] = ['allow', 'allow_if_mandated', 'warn', 'escalate', 'block'];

/** The least score for each level. Below all of them is `block`. */
type Thresholds = Record<Exclude<Level, 'block'>, number>;

export type Terms = { ceiling: number; thresholds: Thresholds; loosest: Level };

/** Rounded, or twenty-five steps of 0.02 would stop just short of 0.5. */
const within = (score: number, least: number, most: number): number =>
  Math.min(most, Math.max(least, Math.round(score * 1e6) / 1e6));

export const afterOutcome = (score: number, outcome: TrustOutcome, { ceiling }: Terms): number =>
  within(score + STEPS[outcome], 0, ceiling);

/** Disuse stops short of `block`: a blocked domain cannot be used, so it could never earn its way back. */
export const afterDisuse = (score: number, days: number, { thresholds }: Terms): number =>
  within(score + days * STEPS.unused, Math.min(score, thresholds.escalate), score);

export function levelAt(score: number, { thresholds, loosest }: Terms): Level {
  const reachable = LEVELS.slice(LEVELS.indexOf(loosest));
  return reachable.find((level) => level !== 'block' && score >= thresholds[level]) ?? 'block';
}

/** Each level lets through no more than the one before: `warn` is `allow_if_mandated` with a word to the operator. */
export function modeAt(level: Level, mandated: boolean): Mode {
  if (level === 'block') return 'block';
  return level === 'allow' || (mandated && level !== 'escalate') ? 'auto' : 'draft';
}

export const trustScoreText = (score: number): string => score.toFixed(4).replace(/0{1,2}$/, '');
