// What happened to an action or a job, told from the ledgers.
import { recentRuns } from '../runs/evidence.ts';
import { askGate } from '../runs/gate.ts';
import type { Skip } from '../runs/gate-rules.ts';
import { declaredLimit } from '../runs/limits.ts';
import { ownJob } from '../runs/roster.ts';
import type { Line } from '../store/ledger.ts';
import { allActions, linesOf } from '../store/ledgers/action-queries.ts';
import { type Action, type ActionEvent, editedJob } from '../store/ledgers/actions.ts';
import { type Launch, newestLaunches } from '../store/ledgers/run-queries.ts';
import { LIMIT_FIELDS, type LimitField, type RunFinished } from '../store/ledgers/runs.ts';
import type { TrustChanged } from '../store/ledgers/trust.ts';
import { trustChangesOf } from '../store/ledgers/trust-queries.ts';
import type { Store } from '../store/store.ts';
import { PROBATION, runsUnder } from './probation-rules.ts';
import { executableOf } from './proposal.ts';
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
  const story = { action, executable: executableOf(action), events: linesOf(store, action.id), trust };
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
