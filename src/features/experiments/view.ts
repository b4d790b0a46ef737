// Experiments and metrics as they are shown. Nothing here writes.
import { iso } from '../../base/clock.ts';
import { count } from '../../base/format.ts';
import { findByPrefix } from '../../base/id-prefix.ts';
import type { Store } from '../../core/workspace/store.ts';
import { FEWEST, sampleOf } from './compare.ts';
import type { Experiment, ExperimentFinding, ExperimentStep, Sample } from './ledger.ts';
import { allMetrics, baselineOf, groundOf, groundsOf } from './metrics.ts';
import { ACTIVE, experimentsByPrefix, stepsOf } from './queries.ts';
import { allAsTheyStand, standing } from './standing.ts';
import { findingOf } from './verdict.ts';

export const findExperiment = (store: Store, typed: string): Experiment =>
  findByPrefix(typed, {
    noun: 'experiment',
    listedBy: 'loopkeeper experiment list --all',
    startingWith: (prefix) => experimentsByPrefix(store, prefix),
  });

export type ExperimentView = ReturnType<typeof experimentView>;

/** A running experiment's finding is worked out now; any other's is the one that it ended on. */
export function experimentView(store: Store, experiment: Experiment) {
  const { id, state, hypothesis, change, proposal, metric, windowDays, designer, designedAt, trial } = experiment;
  const { action = null, extended = false, by = null, why = null, undoFailure = null, finding = null } = experiment;
  return {
    id,
    state,
    hypothesis,
    change,
    entry: proposal,
    action,
    metric: metric.name,
    better: metric.better,
    windowDays,
    extended,
    designer,
    designedAt,
    startedAt: trial?.startedAt ?? null,
    endsAt: trial?.endsAt ?? null,
    baseline: trial ? sampleOf(trial.baseline) : null,
    finding: state === 'running' && trial ? findingOf(store, experiment, trial) : finding,
    by,
    why,
    undoFailure,
  };
}

/** Oldest first. */
export function listExperiments(store: Store, { all = false } = {}): ExperimentView[] {
  return allAsTheyStand(store)
    .filter(({ state }) => all || ACTIVE.includes(state))
    .map((experiment) => experimentView(store, experiment));
}

export function showExperiment(store: Store, prefix: string) {
  const { experiment, owed } = standing(store, findExperiment(store, prefix));
  const { id, hypothesis } = experiment;
  const unrecorded = owed.map((step) => ({ ...step, id, hypothesis, ts: iso(store.now()) }));
  const steps = [...stepsOf(store, id), ...unrecorded].map((step) => ({
    at: step.ts,
    step: stepName(step),
    why: stepWhy(step),
  }));
  return { ...experimentView(store, experiment), steps };
}

/** The operator's own metrics, and those of runs that have any measurement. `usedBy` is the experiment that holds one. */
export function listMetrics(store: Store) {
  const all = allAsTheyStand(store);
  const active = all.filter(({ state }) => ACTIVE.includes(state));
  return allMetrics({ store, hostJobs: undefined })
    .map((metric) => {
      const baseline = sampleOf(baselineOf(store, metric, store.now(), all));
      const usedBy = active.find((experiment) => groundsOf(experiment).includes(groundOf(metric)))?.id ?? null;
      const { name, source, better } = metric;
      return { name, source, better, baseline, usedBy, ready: baseline.count >= FEWEST.before && !usedBy };
    })
    .filter(({ source, baseline }) => source === 'command' || baseline.count > 0);
}

export const meanText = ({ mean }: Sample): string => (mean === null ? 'nothing' : String(Number(mean.toPrecision(4))));

const OUTCOMES: Record<ExperimentFinding['outcome'], string> = {
  better: 'a measured improvement',
  leaning: 'better, but it could be noise',
  unclear: 'no clear change',
  worse: 'a measured regression',
  'too-few': `too few to judge by, as that takes ${FEWEST.before} and ${FEWEST.after}`,
};

export function findingText({ metric, outcome, before, after, chance }: ExperimentFinding): string {
  const counts = `${count(before.count, 'measurement')} before and ${after.count} since`;
  if (outcome === 'too-few') return `${metric} has ${counts}: ${OUTCOMES[outcome]}`;
  const luck = chance === undefined ? '' : `, p = ${chance}`;
  return `${metric} went from ${meanText(before)} to ${meanText(after)} (${counts}${luck}): ${OUTCOMES[outcome]}`;
}

export const stepName = ({ type }: ExperimentStep): string => type.slice('experiment.'.length).replace('_', ' ');

export const stepWhy = (step: ExperimentStep): string =>
  step.type === 'experiment.designed' ? `by the ${step.designer}, to try ${step.change}` : step.why;
