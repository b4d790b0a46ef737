import { iso } from '../../base/clock.ts';
import type { Alert } from './state.ts';

export function alertJson({ id, kind, name, message, raisedAt, times, acknowledged, snoozedUntil }: Alert): object {
  const snoozed = snoozedUntil === undefined ? null : iso(snoozedUntil);
  return { id, kind, name, message, raisedAt: iso(raisedAt), timesSent: times, acknowledged, snoozedUntil: snoozed };
}
