// What a request names, for the API and the pages alike.

import { EXIT, Problem } from '../../base/errors.ts';
import type { Action } from '../../core/actions/ledger.ts';
import { findAction } from '../../core/actions/queries.ts';
import { findJobKey } from '../../core/jobs/roster.ts';
import { findRun, type Launch } from '../../core/runs/queries.ts';
import type { Store } from '../../core/workspace/store.ts';
import { HttpProblem } from './failure.ts';

/** A command calls it bad usage when there is no such thing. Here that is a 404. */
export function found<T>(lookUp: () => T): T {
  try {
    return lookUp();
  } catch (error) {
    if (!(error instanceof Problem) || error.exitCode === EXIT.fault) throw error;
    throw new HttpProblem(404, error.message, error.exitCode);
  }
}

export const runNamed = (store: Store, id: string): Launch => found(() => findRun(store, id));

export const actionNamed = (store: Store, id: string): Action => found(() => findAction(store, id));

/** Gives its key in the index. */
export const jobNamed = (store: Store, name: string): string => found(() => findJobKey(store, name));
