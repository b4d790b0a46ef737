// The week that ends now, from the ledgers. Nothing here writes.

import { pricer } from '../../adapters/prices/cost.ts';
import { addDays, dateAt, iso, readTime, type Span, wallClock, type Zone } from '../../base/clock.ts';
import { groupBy } from '../../base/lists.ts';
import { oneLine } from '../../base/text.ts';
import { type ActionStore, withActions } from '../../core/actions/kinds/kinds.ts';
import { type ActionState, stateOf } from '../../core/actions/ledger.ts';
import { linesAfter, linesOfAction, waitingActions } from '../../core/actions/queries.ts';
import { headline } from '../../core/actions/wording.ts';
import { openAlertBook } from '../../core/alerts/book.ts';
import {
  type AlertBudget,
  alertBudget,
  type BreakerState,
  breakerState,
  type Overflow,
} from '../../core/alerts/standing.ts';
import { alertId } from '../../core/alerts/state.ts';
import { addUp, type CostSum, costsDuring } from '../../core/money/costs.ts';
import type { Store } from '../../core/workspace/store.ts';
import { type EquilibriumGateStatus, equilibriumGateStatuses } from '../equilibrium/gates.ts';
import { type EquilibriumLine, entriesDuring, snapshotsDuring } from '../equilibrium/queries.ts';
import { trustChanges } from '../trust/queries.ts';
import { type TrustScore, trustScores } from '../trust/scores.ts';
import { type Scores, scoresOfWeek } from './scores.ts';

export type ChangeNews = { id: string; change: string; why: string };

export type Review = {
  date: string;
  from: string;
  until: string;
  scores: Scores;
  gates: (EquilibriumGateStatus & { closings: number })[];
  thresholdChanges: EquilibriumLine<'threshold'>[];
  spend: WeekSpend & { weekBeforeRealUsd: number };
  /** Each action is in one list, by how the week left it. */
  changes: Record<'applied' | 'kept' | 'rolledBack' | 'failed', ChangeNews[]> & { pending: number };
  trust: (TrustScore & { weekAgo: number })[];
  alertBudget: AlertBudget;
  /** The overflow that an earlier review of the same day has sent, so that a rerun does not drop it from the page. */
  alreadySent: Pick<Overflow, 'id' | 'kind' | 'name' | 'message'>[];
  breaker: BreakerState;
};

/** By the wall clock, so that the reviews of one crontab line neither overlap nor leave an hour out. */
function weekBefore(end: number, zone: Zone): Span {
  const [date = '', time] = wallClock(end - 1, zone).split(' ');
  return { start: (readTime(`${addDays(date, -7)} ${time}`, zone) ?? Number.NaN) + 1, end };
}

const OUTCOMES: readonly ActionState[] = ['applied', 'ineffective', 'kept', 'rolled_back', 'undone', 'failed'];

function changesDuring(store: ActionStore, { start, end }: Span): Review['changes'] {
  const lines = linesAfter(store, 0, start).filter(
    (line) => Date.parse(line.ts) < end && OUTCOMES.includes(stateOf(line)),
  );
  const latest = new Map(lines.map((line) => [line.id, { line, state: stateOf(line) }]));
  // What has no probation stays `applied`, and only its domain's trust records that it was kept.
  for (const { cause, action, ts } of trustChanges(store, { since: start })) {
    if (cause !== 'kept' || !action || Date.parse(ts) >= end) continue;
    const line =
      latest.get(action)?.line ?? linesOfAction(store, action).findLast((each) => stateOf(each) === 'applied');
    if (line && stateOf(line) === 'applied') latest.set(action, { line, state: 'kept' });
  }
  const list = (...states: ActionState[]): ChangeNews[] =>
    [...latest.values()]
      .filter(({ state }) => states.includes(state))
      .map(({ line }) => ({ id: line.id, change: headline(store, line), why: line.why }));
  return {
    applied: list('applied', 'ineffective'),
    kept: list('kept'),
    rolledBack: list('rolled_back', 'undone'),
    failed: list('failed'),
    pending: waitingActions(store).length,
  };
}

async function sentOn(store: Store, date: string): Promise<Review['alreadySent']> {
  const { alerts } = (await openAlertBook({ ...store, dryRun: true })).state;
  return (alerts.get(alertId({ kind: 'review', subject: date }))?.carries ?? [])
    .flatMap((id) => alerts.get(id) ?? [])
    .filter(({ held }) => !held)
    .map(({ id, kind, name, message }) => ({ id, kind, name, message: oneLine(message, 200) }));
}

export async function gatherReview(store: Store): Promise<Review> {
  const [now, zone] = [store.now(), store.config.timezone];
  const date = dateAt(now, zone);
  const week = weekBefore(now + 1, zone);
  const before = weekBefore(week.start, zone);
  const withSnapshots = (span: Span) => ({ snapshots: snapshotsDuring(store, span), end: span.end });
  const closings = entriesDuring(store, 'gate', week).filter(({ state }) => state === 'closed');
  const moves = trustChanges(store, { since: week.start });
  return {
    date,
    from: iso(week.start - 1),
    until: iso(now),
    scores: scoresOfWeek(withSnapshots(week), withSnapshots(before)),
    gates: equilibriumGateStatuses(store).map((each) => ({
      ...each,
      closings: closings.filter(({ gate }) => gate === each.gate).length,
    })),
    thresholdChanges: entriesDuring(store, 'threshold', week),
    spend: { ...spendDuring(store, week), weekBeforeRealUsd: spendDuring(store, before).realUsd },
    changes: changesDuring(await withActions(store), week),
    trust: trustScores(store).map((each) => ({
      ...each,
      weekAgo: moves.find(({ domain }) => domain === each.domain)?.from ?? each.score,
    })),
    alertBudget: await alertBudget(store),
    alreadySent: await sentOn(store, date),
    breaker: await breakerState(store),
  };
}

type WeekSpend = CostSum & { unknownRuns: number; byJob: (CostSum & { job: string })[] };

function spendDuring(store: Store, span: Span): WeekSpend {
  const costs = costsDuring(store, span, pricer(store.config.prices));
  const byJob = [...groupBy(costs, ({ job }) => job)]
    .map(([job, own]) => ({ job, ...addUp(own) }))
    .filter(({ realUsd, imputedUsd }) => realUsd > 0 || imputedUsd > 0)
    .sort((a, b) => b.realUsd - a.realUsd || b.imputedUsd - a.imputedUsd);
  const total = addUp(costs);
  return { ...total, unknownRuns: total.uncountedRuns, byJob };
}
