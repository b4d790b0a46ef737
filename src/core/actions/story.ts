// What happened to an action or a job, told from the ledgers.

import type { TrustChanged } from '../../features/trust/ledger.ts';
import { trustChangesOf } from '../../features/trust/queries.ts';
import type { Line } from '../../ledger/lines.ts';
import { askGate } from '../jobs/gate.ts';
import type { Skip } from '../jobs/gate-rules.ts';
import { declaredLimit } from '../jobs/limits.ts';
import { ownJob } from '../jobs/roster.ts';
import { recentRuns } from '../runs/evidence.ts';
import { LIMIT_FIELDS, type LimitField, type RunFinished } from '../runs/ledger.ts';
import { type Launch, newestLaunches } from '../runs/queries.ts';
import type { Store } from '../workspace/store.ts';
import { type Action, type ActionEvent, editedJob } from './ledger.ts';
import { PROBATION, runsUnder } from './probation-rules.ts';
import { executableOf } from './proposal.ts';
import { allActions, linesOfAction } from './queries.ts';
import { type StandingSkip, standingSkip } from './standing-skip.ts';

export type ActionStory = {
  action: Action;
  executable: string;
  events: Line<ActionEvent>[];
  /** What its outcome did to its domain's trust. */
  trust?: Line<TrustChanged>[];
  /** For an edit on probation: the runs that it has seen so far. */
  probation?: RunFinished[];
};

export type JobStory = {
  job: string;
  /** For one of our jobs that still exists. */
  limits?: { field: LimitField; value: number | null; declared: number | null }[];
  gate?: { launch: boolean } & Partial<Skip>;
  runs: Launch[];
  lastSkip: StandingSkip | null;
  actions: ActionStory[];
};

const RUNS_TOLD = 5;

export function actionStory(store: Store, action: Action): ActionStory {
  const trust = action.domain === undefined ? undefined : trustChangesOf(store, action.id);
  const story = { action, executable: executableOf(action), events: linesOfAction(store, action.id), trust };
  if (action.kind !== 'cron_edit' || !['applied', 'ineffective'].includes(action.state)) return story;
  const runs = recentRuns(store, { key: editedJob(action) }, [action.appliedAt ?? 0]);
  return { ...story, probation: runsUnder(action, runs).slice(0, PROBATION.runs) };
}

/** `key` is the job as the index knows it. Give this a dry-run store, since asking the gate tidies up. */
export function jobStory(store: Store, key: string): JobStory {
  const own = ownJob(store, key);
  const live = own && !own.deleted ? own : undefined;
  const { objection } = live ? askGate(store, key) : { objection: undefined };
  const runs = newestLaunches(store, key, RUNS_TOLD);
  return {
    job: runs[0]?.job ?? key,
    limits:
      live &&
      LIMIT_FIELDS.map((field) => ({ field, value: live.limits[field], declared: declaredLimit(store, key, field) })),
    gate: live && { launch: !objection, ...objection },
    runs,
    lastSkip: standingSkip(store, key) ?? null,
    actions: allActions(store)
      .filter((action) => action.kind === 'cron_edit' && editedJob(action) === key && action.state !== 'joined')
      .map((action) => actionStory(store, action)),
  };
}
