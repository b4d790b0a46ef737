// What follows for an experiment from the fate of its action, which others decide. Nothing here writes.

import { DAY, iso } from '../../base/clock.ts';
import { count } from '../../base/format.ts';
import { type Action, type ActionState, stateText } from '../../core/actions/ledger.ts';
import { actionById, actionsOn, expiryOf, IN_FORCE } from '../../core/actions/queries.ts';
import type { Store } from '../../core/workspace/store.ts';
import { afterStep, type Experiment, type ExperimentChange, type Trial } from './ledger.ts';
import { baselineOf } from './metrics.ts';
import { allExperiments } from './queries.ts';

const UNDONE: readonly ActionState[] = ['undone', 'rolled_back'];
const TAKEN_BACK: readonly ActionState[] = [...UNDONE, 'overridden'];

/** By this an action is found again, when a crash has come between filing it and noting its id. */
export const evidenceOf = ({ id }: Experiment): string => `experiment ${id}`;

export function actionOf(store: Store, experiment: Experiment): Action | undefined {
  if (experiment.action) return actionById(store, experiment.action);
  const ours = actionsOn(store, experiment.subject).filter(({ evidence }) => evidence === evidenceOf(experiment));
  return ours.find(({ state, appliedAt }) => state === 'pending' || appliedAt !== null) ?? ours[0];
}

function trialFrom(store: Store, { metric, guard, windowDays }: Experiment, at: number): Trial {
  return {
    startedAt: iso(at),
    endsAt: iso(at + windowDays * DAY),
    baseline: baselineOf(store, metric, at),
    guardBaseline: guard && baselineOf(store, guard, at),
  };
}

/** What follows for an experiment from the way its action stands. */
function sequel(store: Store, experiment: Experiment, action: Action): ExperimentChange | undefined {
  const { state, trial, windowDays } = experiment;
  const about = { by: 'rule', action: action.id } as const;
  if (action.intent) return undefined;
  // An override also ends when the operator writes its value into the config, and that takes nothing back.
  if (state === 'promoted' && !UNDONE.includes(action.state)) return undefined;
  if (action.state === 'pending') {
    if (store.now() >= expiryOf(store, action))
      return { type: 'experiment.abandoned', ...about, why: `nobody decided on its action ${action.id} in time` };
    const why = `its action waits for "loopkeeper approve ${action.id}": ${action.why}`;
    return state === 'designed' ? { type: 'experiment.waiting', ...about, why } : undefined;
  }
  const [inForce, takenBack] = [IN_FORCE.includes(action.state), TAKEN_BACK.includes(action.state)];
  if (!trial && (inForce || takenBack)) {
    const why = `its action ${action.id} was applied, and is measured for ${count(windowDays, 'day')} from then`;
    const at = action.appliedAt ?? store.now();
    return { type: 'experiment.started', ...about, why, trial: trialFrom(store, experiment, at) };
  }
  if (inForce) return undefined;
  const fate = `its action ${action.id} is ${stateText(action.state)}`;
  if (state === 'retiring')
    return { type: 'experiment.retired', ...about, by: experiment.by ?? 'rule', why: `${experiment.why}; ${fate}` };
  return { type: trial ? 'experiment.retired' : 'experiment.abandoned', ...about, why: `${fate}: ${action.why}` };
}

export function nextStep(store: Store, experiment: Experiment): ExperimentChange | undefined {
  const isOver = experiment.state === 'retired' || experiment.state === 'abandoned';
  const action = isOver ? undefined : actionOf(store, experiment);
  return action && sequel(store, experiment, action);
}

/** The experiment as it will be once the steps that are `owed` are on record. */
export function standing(store: Store, recorded: Experiment): { experiment: Experiment; owed: ExperimentChange[] } {
  const step = nextStep(store, recorded);
  if (!step) return { experiment: recorded, owed: [] };
  const { experiment, owed } = standing(store, afterStep(recorded, step, iso(store.now())));
  return { experiment, owed: [step, ...owed] };
}

/** Oldest first. */
export const allAsTheyStand = (store: Store): Experiment[] =>
  allExperiments(store).map((recorded) => standing(store, recorded).experiment);
