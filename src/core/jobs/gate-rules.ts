// Whether a job may start: a pure function of its settings, the facts and the time.
import { MINUTE, SECOND, wallMinute, withinHours, type Zone } from '../../base/clock.ts';
import { count, duration, hoursText, roundUsd, usd } from '../../base/format.ts';
import { isEnabled } from '../../config/features.ts';
import type { JobConfig } from '../../config/schema.ts';
import { type Cap, capName, leftOf } from '../money/caps.ts';
import type { RunFinished, RunSkipped } from '../runs/events.ts';
import { describePause, type Pause } from '../workspace/kill-switch.ts';
import type { MoneyFacts } from './money-facts.ts';

export type Skip = Pick<RunSkipped, 'skip' | 'reason' | 'until'>;

type BudgetFacts = MoneyFacts & { zone: Zone; unknownRuns: number };

type GateFacts = BudgetFacts & {
  now: number;
  settings: JobConfig;
  pause: Pause | undefined;
  /** Describes the job's run that is still going, if there is one. */
  running: string | undefined;
  /** Describes the run of another job that this one has to wait for, if there is one. */
  waitingFor: string | undefined;
  /** Says which job named in `after` has not succeeded yet, if one has not. */
  unmet: string | undefined;
  lastStart: number | undefined;
  startsToday: number;
  /** The objection of the job's own start conditions. */
  closed?: Skip;
  /** That of its account's quota. */
  quota?: Skip;
  /** That of a fleet, without which the rest may not be known. */
  fleet?: Skip;
};

/** Cron's ticks jitter, so one that comes this early still counts. It is never more than a tenth of the interval. */
const EARLY_TICK_MS = 30 * SECOND;

export const earliestNextStart = (lastStart: number, intervalMinutes: number): number =>
  lastStart + intervalMinutes * MINUTE - Math.min(EARLY_TICK_MS, (intervalMinutes * MINUTE) / 10);

/** The first rule that stops the job. `force` passes those about timing and quota, and none about safety or money. */
export function firstObjection(facts: GateFacts, force: boolean): Skip | undefined {
  const { settings, pause, running } = facts;
  if (pause) return { skip: 'paused', reason: describePause(pause) };
  if (facts.closed) return facts.closed;
  if (!isEnabled(settings)) return { skip: 'disabled', reason: 'it is disabled in the config (enabled: false).' };
  if (running) return { skip: 'running', reason: `it is already running: ${running}.` };
  const objection =
    (force ? undefined : (timingObjection(facts) ?? facts.quota)) ?? facts.fleet ?? budgetObjection(facts);
  if (objection) return objection;
  if (facts.waitingFor) return { skip: 'waiting', reason: `it has to wait for ${facts.waitingFor}.` };
  if (facts.unmet && !force) return { skip: 'after', reason: `it runs after ${facts.unmet}.` };
  return waitsForCalls(facts)
    ? { skip: 'waiting', reason: "it has to wait for other jobs' calls to settle." }
    : undefined;
}

const zoneName = (zone: Zone): string => zone ?? 'local time';

function timingObjection({ now, zone, settings, lastStart, startsToday }: GateFacts): Skip | undefined {
  const { hours, intervalMinutes, maxDailyRuns } = settings;
  if (hours && !withinHours(hours, now, zone)) {
    const time = wallMinute(now, zone).slice(11);
    return { skip: 'hours', reason: `${time} is outside its hours, ${hoursText(hours)} ${zoneName(zone)}.` };
  }
  if (intervalMinutes && lastStart !== undefined && now < earliestNextStart(lastStart, intervalMinutes)) {
    const ago = duration(Math.max(0, now - lastStart));
    const next = wallMinute(lastStart + intervalMinutes * MINUTE, zone);
    return {
      skip: 'interval',
      reason: `it last started ${ago} ago and its interval is ${intervalMinutes} min. It may start again at ${next}.`,
    };
  }
  if (maxDailyRuns !== undefined && startsToday >= maxDailyRuns) {
    return {
      skip: 'daily-runs',
      reason: `it has had ${count(startsToday, 'run')} today and maxDailyRuns is ${maxDailyRuns}. The count resets at 00:00 ${zoneName(zone)}.`,
    };
  }
  return undefined;
}

function capObjection(cap: Cap, wanted: number, { zone, unknownRuns, usedUp }: BudgetFacts): string | undefined {
  const { setting, limitUsd, spentUsd, reservedUsd } = cap;
  const left = roundUsd(leftOf(cap) - reservedUsd);
  const fits = left > 0 && wanted <= left;
  if (fits && !usedUp.includes(cap)) return undefined;
  const holds = (who: string): string =>
    fits ? ', and the rest is too little for its calls' : wanted > 0 ? `${who} holds ${usd(wanted)}` : '';
  if (setting === 'dailyUsd') return `it has spent ${usd(spentUsd)} of ${capName(cap)}${holds(', and a run')}.`;
  const [kind, span, resets] =
    setting === 'budget.dailyUsd' ? ['daily', 'today', 'at'] : ['monthly', 'this month', 'on the 1st at'];
  if (wanted > limitUsd)
    return `its maxRunUsd, ${usd(wanted)}, is more than the whole ${kind} budget of ${usd(limitUsd)}. Change one of them.`;
  const parts = [
    `${usd(spentUsd)} of ${usd(limitUsd)} is spent ${span}`,
    unknownRuns > 0 && kind === 'daily' ? ` (plus ${count(unknownRuns, 'run')} of unknown cost)` : '',
    reservedUsd > 0 ? `, running jobs hold ${usd(reservedUsd)}` : '',
    holds(' and this run'),
  ];
  return `${parts.join('')}. The ${kind === 'daily' ? 'budget' : `budget (${setting})`} resets ${resets} 00:00 ${zoneName(zone)}.`;
}

export function budgetObjection(facts: BudgetFacts): Skip | undefined {
  const { billing, heldUsd = 0 } = facts.hold;
  const reason =
    facts.spendUnknown ??
    (billing === 'api' && facts.caps.map((cap) => capObjection(cap, heldUsd, facts)).find(Boolean));
  return reason ? { skip: 'budget', reason } : undefined;
}

/** An open call holds far more than it will cost, so a run whose hold only such calls are in the way of waits. */
const waitsForCalls = ({ hold: { heldUsd }, caps }: Pick<GateFacts, 'hold' | 'caps'>): boolean =>
  heldUsd !== undefined && caps.some(({ freeUsd }) => heldUsd > Math.max(0, freeUsd));

type Lookup = Record<'last' | 'lastSuccess', (job: string) => RunFinished | undefined>;

/** A success counts once: each job in `after` must have just succeeded, and later than `job` last did. */
export function unmetAfter(after: readonly string[] = [], job: string, runs: Lookup): string | undefined {
  return after
    .map((other) => {
      const last = runs.last(other);
      if (last?.status !== 'ok')
        return `${other}, ${last ? `whose last run was not ok (${last.status})` : 'which has not run yet'}`;
      const fresh = last.startedAt > (runs.lastSuccess(job)?.startedAt ?? '');
      return fresh ? undefined : `${other}, which has not run again since ${job} last succeeded`;
    })
    .find(Boolean);
}
