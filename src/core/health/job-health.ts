// A job's verdict as the commands, the API and the pages give it, with the facts that stand beside it.
import type { AlertKind } from '../alerts/events.ts';
import { type AlertState, alertId } from '../alerts/state.ts';
import type { Retired } from './facts.ts';
import type { Health } from './health.ts';
import { budgetRefusal } from './lateness.ts';
import type { Judged } from './roll.ts';

export type JobHealth = {
  job: string;
  host: string | null;
  jobId: string | null;
  health: Health;
  reason: string;
  /** Empty exactly when it is well. */
  problems: AlertKind[];
  off: Retired | 'paused' | null;
  blockedByBudget: boolean;
  /** It has alerts of its own, and the operator has acknowledged them all. */
  acknowledged: boolean;
};

export function jobHealth(member: Judged, { alerts }: AlertState, now: number): JobHealth {
  const { name, onHost, retired, pausedAt, verdict } = member;
  const raised = verdict.troubles.flatMap((trouble) => {
    const alert = alerts.get(alertId(trouble));
    const isOpen = alert && !alert.resolved;
    return isOpen ? alert.acknowledged : trouble.covered ? [] : false;
  });
  return {
    job: name,
    host: onHost?.host ?? null,
    jobId: onHost?.jobId ?? null,
    health: verdict.health,
    reason: verdict.reason,
    problems: verdict.troubles.map(({ kind }) => kind),
    off: pausedAt === undefined ? (retired ?? null) : 'paused',
    blockedByBudget: budgetRefusal(member, now) !== undefined,
    acknowledged: raised.length > 0 && raised.every(Boolean),
  };
}
