// Moving an experiment on. Each step is recorded before what follows from it, so the next night makes good any crash.

import { DAY, iso } from '../../base/clock.ts';
import { messageOf } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import type { ApplyContext } from '../../core/actions/apply-context.ts';
import { fileAction } from '../../core/actions/file.ts';
import { handlerFor } from '../../core/actions/kinds/kinds.ts';
import { takeBack } from '../../core/actions/operator.ts';
import { tell } from '../../core/alerts/tell.ts';
import { requireMemory } from '../../core/workspace/memory.ts';
import type { Store } from '../../core/workspace/store.ts';
import { type Experiment, type ExperimentChange, experimentLedger, type Trial } from './ledger.ts';
import { allExperiments, experimentsByPrefix } from './queries.ts';
import { actionOf, evidenceOf, nextStep } from './standing.ts';
import type { ExperimentVerdict } from './verdict.ts';

export const EXPERIMENT_CYCLE = 'experiment-cycle';

const reread = (store: Store, experiment: Experiment): Experiment =>
  experimentsByPrefix(store, experiment.id)[0] ?? experiment;

/** Records a step, unless another process has moved the experiment since it was `seen`. Gives it then stands. */
export function move(store: Store, seen: Experiment, step: ExperimentChange): Experiment {
  return store.transact(() => {
    const { id, hypothesis, state, extended } = reread(store, seen);
    if (state === seen.state && extended === seen.extended)
      store.append(experimentLedger, Object.assign({ type: step.type, id, hypothesis }, step));
    return reread(store, seen);
  });
}

/** Whether the change has been taken out by hand, so that what is measured now is not its doing. */
export function hasVanished(context: ApplyContext, experiment: Experiment): boolean {
  const action = actionOf(context.store, experiment);
  // A note on a disk that is not mounted has not gone.
  if (action?.kind === 'memory') requireMemory(context.store);
  if (!action || action.intent) return false;
  return handlerFor(context.store, action)?.verify?.(context, action, undefined) === 'absent';
}

/** Catches up with what the decision, the operator and probation have done to the action. */
export function follow(store: Store, seen: Experiment): Experiment {
  return store.transact(() => {
    const experiment = reread(store, seen);
    const step = nextStep(store, experiment);
    return step ? follow(store, move(store, experiment, step)) : experiment;
  });
}

export function followAll(store: Store): void {
  store.transact(() => {
    for (const experiment of allExperiments(store)) follow(store, experiment);
  });
}

async function undo(store: Store, experiment: Experiment, action: string): Promise<void> {
  const { id, change, why } = experiment;
  try {
    await takeBack(store, action, { why: `experiment ${id} was retired: ${why}` });
  } catch (error) {
    if (follow(store, experiment).state !== 'retiring') return;
    const failure = oneLine(store.redact(messageOf(error)));
    move(store, experiment, { type: 'experiment.undo_failed', by: 'rule', why: failure });
    const message = [
      `Experiment ${id} is to be retired: ${why}.`,
      `Its change is still in force (${change}), because the undo failed: ${failure}`,
      `It is tried again each night. "loopkeeper experiment retire ${id}" tries now, and with --leave stops trying.`,
    ].join('\n');
    const name = evidenceOf(experiment);
    if (!store.dryRun) await tell(store, { kind: 'undo-failed', subject: name, name, message });
  }
}

/** Does what an experiment's state still owes: files the action of a new one, or undoes that of a retiring one. */
export async function carryOn(store: Store, seen: Experiment, signal?: AbortSignal): Promise<Experiment> {
  const experiment = follow(store, seen);
  const { state, action, proposal, hypothesis, metric } = experiment;
  if (state === 'designed' && !actionOf(store, experiment)) {
    const said = { reason: hypothesis, evidence: evidenceOf(experiment), effect: `${metric.name} is ${metric.better}` };
    await fileAction(store, { ...proposal, ...said }, { source: EXPERIMENT_CYCLE, signal });
  } else if (state === 'retiring' && action) await undo(store, experiment, action);
  return follow(store, experiment);
}

export type CourseDecision = Pick<ExperimentChange, 'by' | 'why' | 'finding'> & {
  verdict: ExperimentVerdict;
  days?: number;
};

/** Carries out a verdict on a running experiment. An extension counts from now, if the window closed on a missed night. */
export function conclude(
  store: Store,
  experiment: Experiment,
  trial: Trial,
  decision: CourseDecision,
): Promise<Experiment> {
  const { verdict, days = experiment.windowDays, ...said } = decision;
  const endsAt = iso(Math.max(Date.parse(trial.endsAt), store.now()) + days * DAY);
  const steps: Record<ExperimentVerdict, ExperimentChange> = {
    promote: { type: 'experiment.promoted', ...said },
    retire: { type: 'experiment.retiring', ...said },
    extend: { type: 'experiment.extended', ...said, trial: { ...trial, endsAt } },
  };
  // The action may have been undone while a model was thinking.
  store.transact(() => follow(store, experiment) && move(store, experiment, steps[verdict]));
  return carryOn(store, experiment);
}
