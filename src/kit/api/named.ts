// What a request names or needs, for the API and the pages alike: a thing that exists, a sound config, and a copy that
// is not stale.

import { EXIT, Problem, refusal } from '../../base/errors.ts';
import { sha256 } from '../../base/text.ts';
import { CONFIG_FILE } from '../../config/workspace.ts';
import type { Action } from '../../core/actions/ledger.ts';
import { findAction } from '../../core/actions/queries.ts';
import { findJobKey } from '../../core/jobs/roster.ts';
import { findRun, type Launch } from '../../core/runs/queries.ts';
import type { Store } from '../../core/workspace/store.ts';
import * as is from '../fields.ts';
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

/** A command calls this bad usage. Here the request is sound, and its sender has not seen the warning with the cause. */
export function withSoundConfig(store: Store): Store {
  if (!store.configProblem) return store;
  throw refusal(`Nothing was changed, because ${CONFIG_FILE} has a mistake.\n${store.configProblem}`);
}

export const versionOf = (content: string | undefined): string =>
  content === undefined ? 'none' : sha256(content).slice(0, 16);

export const stale = (what: string): Error =>
  refusal(`${what} has changed since you read it, so nothing was saved. Read it again, and make your change on that.`);

export function requireVersion(what: string, content: string | undefined, given: string | undefined): void {
  if (given !== undefined && given !== versionOf(content)) throw stale(what);
}

export const version = () => is.line(64);
