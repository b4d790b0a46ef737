// What can be measured: four things about each job's runs, and the commands that the operator has declared.

import { DAY, SECOND, type Span } from '../../base/clock.ts';
import { oneLine, sha256 } from '../../base/text.ts';
import type { Command } from '../../config/schema.ts';
import type { ApplyContext } from '../../core/actions/apply-context.ts';
import { hostedJobs, type Job, ownJobs } from '../../core/jobs/roster.ts';
import { addUp, costsOfRun, isExact } from '../../core/money/costs.ts';
import { hasFailed } from '../../core/runs/evidence.ts';
import type { RunFinished } from '../../core/runs/ledger.ts';
import { startOf } from '../../core/runs/queries.ts';
import type { Store } from '../../core/workspace/store.ts';
import { type Design, type Experiment, type Metric, RUN_MEASURES, type RunMeasure } from './ledger.ts';
import { allExperiments, type ExperimentReading, readingsDuring, testingRuns } from './queries.ts';

export const BASELINE = { days: 14, most: 200 };

const MOST_RUNS = 1000;

/** A hold, a guess or a part of the cost is no measurement of it. */
function exactCost(store: Store, run: RunFinished): number | undefined {
  const spending = addUp(costsOfRun(store, run));
  return spending.runs > 0 && isExact(spending) ? spending.realUsd || spending.imputedUsd : undefined;
}

/** A run that failed early was quick and cheap, and no better for it. So only the failure rate counts those. */
const FROM_A_RUN: Record<RunMeasure, (run: RunFinished, store: Store) => number | undefined> = {
  failureRate: (run) => Number(hasFailed(run)),
  durationSeconds: (run) => (hasFailed(run) ? undefined : run.durationMs / SECOND),
  costUsd: (run, store) => (hasFailed(run) ? undefined : exactCost(store, run)),
  outputTokens: (run) => (hasFailed(run) ? undefined : run.usage?.outputTokens),
};

export const definitionOf = (command: Command): string => sha256(JSON.stringify(command)).slice(0, 12);

type LiveJobs = Pick<ApplyContext, 'hostJobs'> & { store: Store };

/** The jobs that can be experimented on, each under a name that no other has. */
export function measurableJobs({ store, hostJobs }: LiveJobs): Map<string, Job> {
  const own = ownJobs(store).filter(({ enabled, builtin }) => enabled && !builtin);
  // Until a host has been asked, its jobs are known only by their history.
  const jobs = [...own, ...hostedJobs(store, hostJobs ?? []).filter(({ enabled }) => enabled || !hostJobs)];
  const isShared = (job: Job): boolean => jobs.some((other) => other !== job && other.job === job.job);
  return new Map(jobs.map((job) => [oneLine(store.redact(isShared(job) ? job.key : job.job), 100), job]));
}

export function allMetrics(context: LiveJobs): Metric[] {
  const declared = Object.entries(context.store.config.experiments?.metrics ?? {}).map(
    ([name, { better, command }]): Metric => ({ name, better, source: 'command', definition: definitionOf(command) }),
  );
  const fromRuns = [...measurableJobs(context)].flatMap(([name, { key }]) =>
    RUN_MEASURES.map(
      (measure): Metric => ({ name: `${name}.${measure}`, better: 'lower', source: 'runs', job: key, measure }),
    ),
  );
  return [...declared, ...fromRuns.filter(({ name }) => !declared.some((own) => own.name === name))];
}

/** What a metric is about. A job's metrics move together, so they are all about one thing. */
export const groundOf = (metric: Metric): string =>
  metric.source === 'runs' ? `job ${metric.job}` : `metric ${metric.name}`;

export const groundsOf = ({ metric, guard }: Pick<Design, 'metric' | 'guard'>): string[] =>
  [metric, ...(guard ? [guard] : [])].map(groundOf);

function measurements(store: Store, metric: Metric, span: Span): ExperimentReading[] {
  if (metric.source === 'command') return readingsDuring(store, metric.name, metric.definition, span);
  return testingRuns(store, metric.job, span, MOST_RUNS).flatMap((run) => {
    const value = FROM_A_RUN[metric.measure](run, store);
    return value === undefined ? [] : [{ at: startOf(run), value }];
  });
}

export const valuesSince = (store: Store, metric: Metric, at: number): number[] =>
  measurements(store, metric, { start: at + 1, end: store.now() + 1 }).map(({ value }) => value);

/**
 * The measurements up to `until` that show how things stand without the change. Those from before a change that
 * stayed are left out, as are those under one that was undone: either would flatter whatever is tried next.
 */
export function baselineOf(
  store: Store,
  metric: Metric,
  until: number,
  others: readonly Experiment[] = allExperiments(store),
): number[] {
  const misleading = others.flatMap(({ state, trial, since, left, ...design }): Span[] => {
    if (!trial || !groundsOf(design).includes(groundOf(metric))) return [];
    const began = Date.parse(trial.startedAt) + 1;
    if (state === 'promoted' || left) return [{ start: -Infinity, end: began }];
    return state === 'retired' ? [{ start: began, end: Date.parse(since) + 1 }] : [];
  });
  return measurements(store, metric, { start: until - BASELINE.days * DAY, end: until + 1 })
    .filter(({ at }) => !misleading.some(({ start, end }) => at >= start && at < end))
    .slice(-BASELINE.most)
    .map(({ value }) => value);
}
