// The alert budget: which of the alerts that are due may go today. Pure functions.
import { DAY, dateAt, dayNumber, dayOf } from '../../base/clock.ts';
import { groupBy } from '../../base/lists.ts';
import { ALERT_BUDGET, BREAKER, PRIORITIES } from '../../config/keys/alerts.ts';
import type { Config } from '../../config/schema.ts';
import type { AlertEvent, AlertKind } from './events.ts';
import { type Alert, type AlertState, type DueNotice, isLetter } from './state.ts';

const CLASSES = ['interruptive', 'informative'] as const;

export type Class = (typeof CLASSES)[number];

/** A week for the review to come round, and a day for it to be late. */
const LONGEST_HELD_MS = 8 * DAY;

export const budgetIsOn = ({ alerts }: Config): boolean =>
  alerts?.budget !== undefined && (alerts.budget.enabled ?? ALERT_BUDGET.defaults.enabled);

export const breakerIsOn = (config: Config): boolean =>
  budgetIsOn(config) && (config.alerts?.breaker?.enabled ?? BREAKER.defaults.enabled);

function rankOf({ alerts }: Config, { kinds }: AlertState, kind: AlertKind) {
  const [given, usual]: Partial<Record<AlertKind, number>>[] = [alerts?.budget?.priorities ?? {}, PRIORITIES.defaults];
  const { rationed } = kinds[kind];
  return rationed && { class: rationed, priority: given?.[kind] ?? usual?.[kind] ?? 1 };
}

export const isRationed = (config: Config, state: AlertState, { alert, purpose }: DueNotice): boolean =>
  budgetIsOn(config) && purpose !== 'held' && rankOf(config, state, alert.kind) !== undefined;

/** `daily` is after the breaker and the tempo. `taken` has the priorities of what went today, the highest first. */
type Allowance = { daily: number; places: number; taken: number[] };

export function allowanceOf(config: Config, state: AlertState, tempo: number, now: number, of: Class): Allowance {
  const halved = breakerIsOn(config) && state.breaker?.trippedOn !== undefined;
  const daily = (config.alerts?.budget?.[of] ?? ALERT_BUDGET.defaults[of]) * tempo * (halved ? 0.5 : 1);
  // Half of one alert a day is one every second day. Rounding would make it either no cut at all, or silence.
  const placesUpTo = (day: number): number => Math.floor(day * daily + 1e-6);
  const day = dayNumber(dateAt(now, config.timezone));
  const { start, end } = dayOf(now, config.timezone);
  const taken = state.sendings
    .filter(({ at }) => at >= start && at < end)
    .flatMap(({ kind }) => rankOf(config, state, kind) ?? [])
    .filter((rank) => rank.class === of)
    .map(({ priority }) => priority);
  return { daily, places: placesUpTo(day + 1) - placesUpTo(day), taken: taken.sort((a, b) => b - a) };
}

/**
 * Alerts of one kind that are due together share a place, as they share a message. When every place is taken, one that
 * outranks a holder takes its place: what was sent cannot be called back, but nor may it keep weightier news waiting.
 */
export function ration(
  config: Config,
  state: AlertState,
  tempo: number,
  now: number,
  due: readonly DueNotice[],
): { admitted: DueNotice[]; holds: AlertEvent[] } {
  const rationed = due.filter((notice) => isRationed(config, state, notice));
  const claims = [...groupBy(rationed, ({ alert }) => (isLetter(state, alert.kind) ? alert.id : alert.kind)).values()]
    .flatMap((notices) => {
      const rank = rankOf(config, state, (notices[0] as DueNotice).alert.kind);
      return rank ? [{ ...rank, notices }] : [];
    })
    .sort((a, b) => b.priority - a.priority);

  const refused = new Map<DueNotice, string>();
  for (const of of CLASSES) {
    const { places, taken } = allowanceOf(config, state, tempo, now, of);
    for (const { priority, notices } of claims.filter((claim) => claim.class === of)) {
      if (taken.filter((holder) => holder >= priority).length < places) taken.push(priority);
      else for (const notice of notices) refused.set(notice, `today's ${of} budget of ${places} was spent`);
    }
  }
  return {
    admitted: due.filter((notice) => !refused.has(notice)),
    holds: [...refused].map(([{ alert }, why]) => ({ type: 'alert.held', id: alert.id, name: alert.name, why })),
  };
}

type Held = Alert & Required<Pick<Alert, 'held'>>;

/** Oldest first. */
export const overflowOf = ({ alerts }: AlertState): Held[] =>
  [...alerts.values()].filter((alert): alert is Held => alert.held !== undefined).sort((a, b) => a.held.at - b.held.at);

/** Held is not dropped: when no review has come for the overflow, or the budget has been lifted, it goes by itself. */
export function overdueOverflow(config: Config, state: AlertState, now: number): DueNotice[] {
  const overflow = overflowOf(state);
  const isOverdue = !budgetIsOn(config) || overflow.some(({ held }) => now - held.at >= LONGEST_HELD_MS);
  return isOverdue ? overflow.map((alert) => ({ alert, purpose: 'held' })) : [];
}
