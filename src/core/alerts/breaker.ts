// The circuit breaker: an operator who answers few alerts is sent fewer. Pure functions.
import { addDays, DAY, dateAt, dayNumber, startOfDate } from '../../base/clock.ts';
import { BREAKER } from '../../config/keys/alerts.ts';
import type { Config } from '../../config/schema.ts';
import type { AlertEvent, Breaker } from './events.ts';
import { type Ask, alertId } from './state.ts';

/** A reading covers this many days, and a tripped breaker is looked at again after as many. */
const WEEK = 7;

/** An alert is not ignored until it has stood for this long. */
const TIME_TO_ANSWER_MS = DAY;

const MOST_MISSED_DAYS = 60;

/** How far back any reading can look. */
export const BREAKER_MEMORY_MS = (MOST_MISSED_DAYS + WEEK + 2) * DAY;

/** The operator approved, denied or undid an action. */
type Decided = { action: string; at: number };
type Engagement = Pick<Breaker, 'answered' | 'asked'>;

export function breakerRules({ alerts }: Config) {
  const { tripBelow, tripDays, restoreAbove } = { ...BREAKER.defaults, ...alerts?.breaker };
  return { tripBelow, tripDays, restoreAbove };
}

/** A decision answers the alert that asked for it. One that no alert asked for shows attention all the same. */
export function withDecisions(asks: readonly Ask[], decisions: readonly Decided[]): Ask[] {
  const all = asks.map((ask) => ({ ...ask }));
  for (const { action, at } of decisions) {
    const id = alertId({ kind: 'approval', subject: action });
    const ask = all.findLast((each) => each.id === id);
    if (ask) ask.answeredAt = Math.min(at, ask.answeredAt ?? at);
    else all.push({ id, at, answeredAt: at });
  }
  return all;
}

/** The week before `day`. A problem that went away before there was time to answer counts neither way. */
export function engagement(asks: readonly Ask[], day: string, { timezone }: Config): Engagement {
  const [start, end] = [startOfDate(addDays(day, -WEEK), timezone), startOfDate(day, timezone)];
  const within = (at = Infinity): boolean => at >= start && at < end;
  const answered = asks.filter(({ answeredAt }) => within(answeredAt)).length;
  const ignored = asks.filter(
    ({ at, answeredAt, endedAt = end }) =>
      within(at) && !within(answeredAt) && Math.min(endedAt, end) - at >= TIME_TO_ANSWER_MS,
  ).length;
  return { answered, asked: answered + ignored };
}

export const nextCheckOf = ({ day, trippedOn }: Breaker): string | undefined =>
  trippedOn && addDays(day, WEEK - ((dayNumber(day) - dayNumber(trippedOn)) % WEEK));

/** One day on. A week in which nothing was asked neither trips the breaker nor restores it. */
export function stepBreaker(before: Breaker, reading: Engagement & { day: string }, config: Config): Breaker {
  const { tripBelow, tripDays, restoreAbove } = breakerRules(config);
  const { day, answered, asked } = reading;
  if (before.trippedOn) {
    const restored = day >= (nextCheckOf(before) ?? day) && 100 * answered > restoreAbove * asked;
    return { ...reading, lowDays: 0, trippedOn: restored ? undefined : before.trippedOn };
  }
  const lowDays = 100 * answered < tripBelow * asked ? before.lowDays + 1 : 0;
  return { ...reading, lowDays, trippedOn: lowDays >= tripDays ? day : undefined };
}

/** The checks that are owed up to today, missed nights included, and a letter if they change the budget. */
export function breakerEvents(
  config: Config,
  last: Breaker | undefined,
  asks: readonly Ask[],
  now: number,
): AlertEvent[] {
  const today = dateAt(now, config.timezone);
  const reading = (day: string) => ({ day, ...engagement(asks, day, config) });
  // Counting starts when the budget does. It starts again after a check that a wrong clock put in the future.
  if (!last || last.day > addDays(today, 1)) return [{ type: 'breaker.checked', ...reading(today), lowDays: 0 }];

  const events: AlertEvent[] = [];
  let breaker = last;
  for (let ago = Math.min(MOST_MISSED_DAYS, dayNumber(today) - dayNumber(last.day)) - 1; ago >= 0; ago--) {
    breaker = stepBreaker(breaker, reading(addDays(today, -ago)), config);
    events.push({ type: 'breaker.checked', ...breaker });
  }
  if (Boolean(breaker.trippedOn) === Boolean(last.trippedOn)) return events;

  const message = breaker.trippedOn
    ? `Few alerts are being answered, so the alert budget is halved until a week in which over ${breakerRules(config).restoreAbove}% are. "loopkeeper alerts ack", "approve" and "deny" are answers. Outages are sent as before.`
    : 'Alerts are being answered again, so the alert budget is whole again.';
  const letter = { kind: 'breaker', subject: today, name: 'breaker', message } as const;
  return [...events, { type: 'alert.raised', id: alertId(letter), ...letter }];
}
