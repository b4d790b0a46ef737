import type { Line } from '../../ledger/lines.ts';
import type { Health } from '../health/health.ts';
import { keyOfJob, statusOfOne } from '../health/status.ts';
import { askGate, doneToday } from '../jobs/gate.ts';
import type { Skip } from '../jobs/gate-rules.ts';
import { declaredLimit } from '../jobs/limits.ts';
import { ownJob } from '../jobs/roster.ts';
import { recentRuns } from '../runs/evidence.ts';
import { LIMIT_FIELDS, type LimitField, type RunFinished } from '../runs/ledger.ts';
import { type Launch, lastSkip, newestLaunches } from '../runs/queries.ts';
import type { Store } from '../workspace/store.ts';
import type { ActionStore } from './kinds/kinds.ts';
import { type Action, type ActionEvent, editedJob } from './ledger.ts';
import { PROBATION, runsUnder } from './probation-rules.ts';
import { allActions, linesOfAction } from './queries.ts';
import { executableOf } from './wording.ts';

/** A feature may add its part. */
export interface ActionStory {
  action: Action;
  executable: string;
  events: Line<ActionEvent>[];
  /** For an edit on probation: the runs that it has seen so far. */
  probation?: RunFinished[];
}

export type JobStory = {
  job: string;
  /** As `status` gives them, for a job that it lists. */
  health?: Health;
  reason?: string;
  /** For one of our jobs that still exists. */
  limits?: { field: LimitField; value: number | null; declared: number | null }[];
  gate?: { launch: boolean } & Partial<Skip>;
  runs: Launch[];
  lastSkip: StandingSkip | null;
  actions: ActionStory[];
};

const RUNS_TOLD = 5;

export function actionStory(store: ActionStore, action: Action): ActionStory {
  const story = { action, executable: executableOf(store, action), events: linesOfAction(store, action.id) };
  for (const hooks of store.actionHooks) Object.assign(story, hooks.story?.(store, action));
  if (action.kind !== 'cron_edit' || !['applied', 'ineffective'].includes(action.state)) return story;
  const runs = recentRuns(store, { key: editedJob(action) }, [action.appliedAt ?? 0]);
  return { ...story, probation: runsUnder(action, runs).slice(0, PROBATION.runs) };
}

/** `key` is the job as the index knows it. Give this a dry-run store, since asking the gate tidies up. */
export async function jobStory(store: ActionStore, key: string): Promise<JobStory> {
  const standing = (await statusOfOne(store, key)).jobs.find((each) => keyOfJob(each) === key);
  const own = ownJob(store, key);
  const live = own && !own.deleted ? own : undefined;
  const { objection } = live ? askGate(store, key) : { objection: undefined };
  const runs = newestLaunches(store, key, RUNS_TOLD);
  return {
    job: runs[0]?.job ?? key,
    health: standing?.health,
    reason: standing?.reason,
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

// A recorded skip says why a job did not start then. Only the gate can say whether that is still so.

/** `latest` until a run starts. While its cause `holds`, `reason` is as the gate words it now. */
export type StandingSkip = Skip & { ts: string; latest: boolean; holds: boolean };

/** Give this a dry-run store, since asking the gate tidies up. */
export function standingSkip(store: Store, job: string): StandingSkip | undefined {
  const recorded = lastSkip(store, job);
  if (!recorded) return undefined;
  const { ts, skip, reason, latest } = recorded;
  const objection = latest && (skip === 'done-today' ? doneToday(store, job) : askGate(store, job).objection);
  return objection && objection.skip === skip
    ? { ts, ...objection, latest, holds: true }
    : { ts, skip, reason, latest, holds: false };
}

const CAUSES: Record<Skip['skip'], string> = {
  paused: 'it was paused',
  disabled: 'it was disabled',
  running: 'an earlier run was still going',
  hours: 'it was outside its hours',
  interval: 'its interval had not passed',
  'daily-runs': 'it had had its runs for the day',
  budget: 'its budget did not allow it',
  after: 'a job that it runs after had not succeeded',
  waiting: 'it had to wait for another job',
  'not-due': 'it was not due',
  ended: 'the loop had ended',
  'done-today': 'it had done its work for the day',
};

/** In two parts, for the time to stand between. A cause that has passed is told in the past tense. */
export const skipWords = ({ holds, skip, reason }: StandingSkip): [lead: string, why: string] =>
  holds ? ['Skipped since', reason] : ['Last skipped from', `${CAUSES[skip]} then.`];
