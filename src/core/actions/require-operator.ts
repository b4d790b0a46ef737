// Telling the operator from a job, for what only the operator may do.

import { refusal } from '../../base/errors.ts';
import type { Workspace } from '../../config/workspace.ts';
import { treeOfRun } from '../runs/orphans.ts';
import { holdsUs, RUN_VARIABLE } from '../runs/process-tree.ts';
import { openRuns } from '../runs/queries.ts';
import type { Store } from '../workspace/store.ts';
import { isStartedBy } from './kinds/execute.ts';
import { actionsIn } from './queries.ts';

const insideJob = (job = 'a job'): Error => refusal(`This is running inside ${job}, and only the operator may do it.`);

/** The half of `requireOperator` that needs no ledger. */
export function requireOutsideRun({ env }: Workspace): void {
  if (env[RUN_VARIABLE]) throw insideJob(env.LOOPKEEPER_JOB);
}

/** An agent that could approve its own proposals would have no limits. Clearing the variable does not hide it. */
export function requireOperator(store: Store): void {
  requireOutsideRun(store);
  const inside = openRuns(store).find((run) => holdsUs(treeOfRun(store, run)));
  if (inside) throw insideJob(inside.job);
  const parent = actionsIn(store, 'applying', 'reverting').find(isStartedBy);
  if (parent) throw insideJob(`action ${parent.id}`);
}

/** A run's id is no secret, so it vouches only for a process that is part of that run. */
export function jobOfOurRun(store: Store, id: string | undefined, source: string): string | undefined {
  const run = openRuns(store).find((open) => (id === undefined ? open.job === source : open.run === id));
  return run && (run.wrapper.pid === process.pid || holdsUs(treeOfRun(store, run))) ? run.job : undefined;
}
