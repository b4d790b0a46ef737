// How much of its limits a run has left, so that it is told to finish while it still can.

import { SECOND } from '../../../base/clock.ts';
import { usd } from '../../../base/format.ts';
import { leftOfHold, TYPICAL_CALL_TOKENS, worstCase } from '../../../core/money/budget.ts';
import { PAGE } from '../tools/paging.ts';
import type { Session } from './session.ts';

/** The share of a run's time that is kept for its report and the grading. */
const CLOSING_SHARE = 0.2;

/** A later turn reads its conversation from the cache and says little, so it costs well under its worst case. */
const LATER_TURN_SHARE = 0.25;

/** The money that one more round of tools needs, with the answer to it, `turnsAfter` more turns, and the grading. */
export function moneyNeeded({ store, loop, model }: Session, tokens: number, turnsAfter: number): number {
  const worst = (sent: number): number => worstCase(store, loop.name, model, sent) ?? 0;
  return worst(tokens + PAGE.chars) * (1 + turnsAfter * LATER_TURN_SHARE) + worst(TYPICAL_CALL_TOKENS);
}

export const moneyLeft = ({ store, record }: Session): number => leftOfHold(store, record) ?? Infinity;

/** The limit that leaves a conversation of this many tokens no room for that, if one does. */
export function limitNear(session: Session, tokens: number, turnsAfter: number): string | undefined {
  const { loop, record, used } = session;
  if (used.turns + 1 + turnsAfter >= loop.maxTurns) return `maxTurns, ${loop.maxTurns}`;
  if (used.tokens + (2 + turnsAfter) * (tokens + PAGE.chars) > loop.maxTokens) return `maxTokens, ${loop.maxTokens}`;
  if (moneyLeft(session) < moneyNeeded(session, tokens, turnsAfter)) return `maxRunUsd, ${usd(record.heldUsd ?? 0)}`;
  const seconds = record.limits.timeoutSeconds ?? 0;
  return session.msLeft() < seconds * SECOND * CLOSING_SHARE ? `timeoutSeconds, ${seconds}` : undefined;
}
