// What the measurements say about a running experiment, and what may be decided on them.
import { HOUR } from '../../base/clock.ts';
import type { Store } from '../../core/workspace/store.ts';
import { compare } from './compare.ts';
import { EXPERIMENTS } from './config.ts';
import type { Experiment, ExperimentFinding, Metric, Trial } from './ledger.ts';
import { valuesSince } from './metrics.ts';

export type ExperimentVerdict = 'promote' | 'retire' | 'extend';

/** Looking every night gives luck more tries, so ending early takes stronger evidence. */
const CHANCE = { atTheEnd: 0.05, early: 0.01 };

/** A night's run may start a little earlier than the one that opened the window, or the clocks may have changed. */
const SLACK_MS = 2 * HOUR;

export const isDue = ({ endsAt }: Trial, now: number): boolean => now >= Date.parse(endsAt) - SLACK_MS;

/** On all that has been measured since the start, so missed nights lose no runs. A guard speaks only when it is worse. */
export function findingOf(store: Store, { metric, guard }: Experiment, trial: Trial): ExperimentFinding {
  const standard = {
    chance: isDue(trial, store.now()) ? CHANCE.atTheEnd : CHANCE.early,
    percent: store.config.experiments?.minChangePercent ?? EXPERIMENTS.defaults.minChangePercent,
  };
  const against = (what: Metric, baseline: readonly number[] = []): ExperimentFinding =>
    compare(what, baseline, valuesSince(store, what, Date.parse(trial.startedAt)), standard);
  const guarded = guard && against(guard, trial.guardBaseline);
  return guarded?.outcome === 'worse' ? guarded : against(metric, trial.baseline);
}

const OPEN: Record<ExperimentFinding['outcome'], ExperimentVerdict[]> = {
  worse: ['retire'],
  'too-few': ['extend'],
  unclear: ['extend', 'retire'],
  leaning: ['extend', 'retire', 'promote'],
  better: ['promote', 'extend', 'retire'],
};

/** The verdicts that a finding leaves open; none while it is too early. The first holds unless a model picks another. */
export function openVerdicts(
  { outcome }: ExperimentFinding,
  { due, extended }: { due: boolean; extended: boolean },
): ExperimentVerdict[] {
  if (!due && outcome !== 'worse') return [];
  const open = OPEN[outcome].filter((verdict) => verdict !== 'extend' || !extended);
  return open.length > 0 ? open : ['retire'];
}
