// What a model is told before it designs an experiment, within a bounded size.
import fs from 'node:fs';
import path from 'node:path';
import { addDays, iso } from '../../base/clock.ts';
import type { Result } from '../../base/errors.ts';
import { readRange } from '../../base/files.ts';
import { groupBy } from '../../base/lists.ts';
import { inertJson } from '../../base/markdown.ts';
import { oneLine, printable } from '../../base/text.ts';
import type { ApplyContext } from '../../core/actions/apply-context.ts';
import { type ActionStore, isUndoable } from '../../core/actions/kinds/kinds.ts';
import type { ActionKind } from '../../core/actions/ledger.ts';
import { hasFailed } from '../../core/runs/evidence.ts';
import { today } from '../../core/workspace/memory.ts';
import type { Store } from '../../core/workspace/store.ts';
import { digestName } from '../memory/brain/retention.ts';
import { FEWEST, sampleOf } from './compare.ts';
import { EXPERIMENTS } from './config.ts';
import { suitsExperiments } from './design.ts';
import type { Metric } from './ledger.ts';
import { allMetrics, BASELINE, baselineOf, baselineSpan, groundOf, groundsOf, measurableJobs } from './metrics.ts';
import { ACTIVE, allExperiments, experimentLinesDuring, testingRuns } from './queries.ts';

const SHOWN = { grounds: 15, errors: 2, experiments: 20, rejections: 5, digest: 2000, digestDays: 3 };

type ExperimentBrief = { kinds: string[]; prompt: string };

function offeredKinds(store: ActionStore): ActionKind[] {
  return (store.config.experiments?.kinds ?? EXPERIMENTS.defaults.kinds).filter(
    (kind) => store.config.policy?.[kind]?.default !== 'block' && suitsExperiments(store, kind),
  );
}

function latestDigest(store: Store): string | undefined {
  const dates = Array.from({ length: SHOWN.digestDays }, (_, back) => addDays(today(store), -back));
  const file = dates
    .map((date) => path.join(store.memory, digestName(date)))
    .find((name) => fs.lstatSync(name, { throwIfNoEntry: false })?.isFile());
  // More is read than is shown, so that a secret at the cut is masked whole.
  return file && oneLine(store.redact(printable(readRange(file, 0, 8 * SHOWN.digest).toString())), SHOWN.digest);
}

function lastErrors(store: Store, job: string): string[] {
  const failed = testingRuns(store, job, baselineSpan(store.now()), BASELINE.most).filter(hasFailed);
  return [...new Set(failed.map(({ error, status }) => oneLine(error ?? status, 160)))].slice(-SHOWN.errors);
}

/** The brief, or why there is nothing to design with. Only metrics that are free and have a baseline are offered. */
export function writeExperimentBrief(context: ApplyContext): Result<ExperimentBrief> {
  const { store } = context;
  const kinds = offeredKinds(store);
  if (kinds.length === 0)
    return { problem: 'no kind of action in experiments.kinds is both allowed and can be undone' };
  const all = allExperiments(store);
  const taken = all.filter(({ state }) => ACTIVE.includes(state)).flatMap(groundsOf);
  const ready = allMetrics(context)
    .filter((metric) => !taken.includes(groundOf(metric)))
    .map((metric) => ({ metric, ...sampleOf(baselineOf(store, metric, store.now(), all)) }))
    .filter(({ count }) => count >= FEWEST.before);
  if (ready.length === 0)
    return { problem: `no metric is both free and measured ${FEWEST.before} times in the last ${BASELINE.days} days` };

  // The operator's own metrics come first, and then the jobs that fail most. A job's first metric is its failure rate.
  const weight = ([first]: typeof ready): number => (first?.metric.source === 'command' ? 2 : (first?.mean ?? 0));
  const shown = [...groupBy(ready, ({ metric }) => groundOf(metric)).values()]
    .sort((a, b) => weight(b) - weight(a))
    .slice(0, SHOWN.grounds)
    .flat();
  const about = ({ name }: Metric): string | undefined => store.config.experiments?.metrics?.[name]?.about;
  const rejected = experimentLinesDuring(store, baselineSpan(store.now())).flatMap((line) =>
    line.type === 'design.rejected' ? [{ hypothesis: line.hypothesis, why: line.why }] : [],
  );
  const prompt = inertJson({
    now: iso(store.now()),
    notSetUp: kinds.filter((kind) => !isUndoable(store, { kind })),
    metrics: shown.map(({ metric, count, mean }) => ({
      name: metric.name,
      better: metric.better,
      about: about(metric) && oneLine(about(metric) ?? '', 200),
      measurements: count,
      mean: Number(mean?.toPrecision(4)),
    })),
    jobs: [...measurableJobs(context)]
      .filter(([, { key }]) => shown.some(({ metric }) => metric.source === 'runs' && metric.job === key))
      .map(([name, { key, limits }]) => ({ name, ...limits, lastErrors: lastErrors(store, key) })),
    experiments: all.slice(-SHOWN.experiments).map(({ hypothesis, change, metric, state, why = '' }) => ({
      hypothesis,
      change,
      metric: metric.name,
      state,
      why: oneLine(why, 200),
    })),
    rejected: rejected.slice(-SHOWN.rejections),
    digest: latestDigest(store),
  });
  return { value: { kinds, prompt: store.redact(prompt) } };
}
