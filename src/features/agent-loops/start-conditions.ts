// The start conditions that agent loops and the executive have on top of those of every job.
import { DEFAULT_MODEL, modelNameFor, termsOf } from '../../adapters/models/model-terms.ts';
import { count, roundUsd } from '../../base/format.ts';
import { declaredJob, thisDay } from '../../config/workspace.ts';
import { worstCase } from '../../core/calls/worst-case.ts';
import { EXECUTIVE } from '../../core/jobs/builtin-loops.ts';
import type { Skip } from '../../core/jobs/gate-rules.ts';
import type { Hold } from '../../core/money/budget.ts';
import { type Cap, leftOf } from '../../core/money/caps.ts';
import type { Store } from '../../core/workspace/store.ts';
import { agentLoop } from './agent-loops.ts';
import type { End } from './ledger.ts';
import { attemptsOf, loopRunsDuring, recordedEnd } from './queries.ts';

/** A briefing, or a report and its criteria, at a likely size. */
export const TYPICAL_CALL_TOKENS = 16_000;

/** Without a maxRunUsd, a run needs the worst case of this many such calls, and takes up to twice that. */
const LEAST = { calls: 4, usd: 0.5 };

/** A loop has failed once this many runs in a row have used the model and come to nothing. */
const FAILURES_TO_END = 5;

export function agentHold(store: Store, job: string, caps: readonly Cap[]): Hold {
  const model = modelNameFor(store, job) ?? DEFAULT_MODEL;
  const { billing } = termsOf(store, model);
  const call = worstCase(store, job, model, TYPICAL_CALL_TOKENS);
  // A local model with no price costs nothing.
  if (call === undefined) return { billing: billing === 'api' ? 'none' : billing, byCalls: true };
  const declared = declaredJob(store, job)?.maxRunUsd;
  if (declared !== undefined) return { billing, byCalls: true, heldUsd: declared };
  const usual = Math.max(LEAST.usd, Math.round(LEAST.calls * call * 10) / 10);
  // A small budget must not shut a loop out for ever.
  const least = Math.min(usual, ...caps.map(({ limitUsd }) => limitUsd));
  const most = Math.min(2 * usual, ...caps.map((cap) => leftOf(cap) - cap.reservedUsd));
  return { billing, byCalls: true, heldUsd: roundUsd(Math.max(least, most)) };
}

/** The ends that follow from counting are worked out afresh, so that a killed run counts and more `attempts` revive. */
export function endOf(store: Store, job: string): End | undefined {
  const recorded = recordedEnd(store, job);
  const allowed = agentLoop(store, job)?.settings.attempts;
  if (recorded === 'issue-closed' || (recorded === 'goal-reached' && allowed)) return recorded;
  if (job === EXECUTIVE) return undefined;
  const attempts = attemptsOf(store, job, Math.max(allowed ?? 0, FAILURES_TO_END));
  if (allowed && attempts.length >= allowed) return 'max-runs';
  const latest = attempts.slice(0, FAILURES_TO_END);
  return latest.filter(({ conclusion }) => !conclusion).length === FAILURES_TO_END ? 'failed' : undefined;
}

export function endText(store: Store, job: string, end: End): string {
  const { attempts = 0, issue = 'its issue' } = agentLoop(store, job)?.settings ?? {};
  return {
    'goal-reached': 'it has reached its goal',
    'max-runs': `it has had its ${count(attempts, 'attempt')} without reaching its goal`,
    'issue-closed': `${issue} is closed`,
    failed: `${FAILURES_TO_END} runs in a row used the model and gave no report`,
  }[end];
}

export function endedObjection(store: Store, job: string): Skip | undefined {
  const end = endOf(store, job);
  return (
    end && { skip: 'ended', reason: `${endText(store, job, end)}. "loopkeeper loops resume ${job}" starts it afresh.` }
  );
}

export function closedObjection(store: Store, job: string): Skip | undefined {
  if (job !== EXECUTIVE || declaredJob(store, job)?.enabled) return endedObjection(store, job);
  return { skip: 'disabled', reason: `it is off until you turn it on: loopkeeper config set jobs.${job}.enabled true` };
}

/** Cycles that chose to do nothing are not counted, and nor is going on with one after its answer. */
export const cyclesToday = (store: Store): number =>
  loopRunsDuring(store, EXECUTIVE, thisDay(store)).filter(
    ({ conclusion, trigger }) => conclusion?.outcome !== 'skipped' && trigger !== 'answer',
  ).length;
