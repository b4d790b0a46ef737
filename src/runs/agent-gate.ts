// The start conditions that agent loops and the executive have on top of those of every job.
import { DEFAULT_MODEL, modelNameFor, termsOf } from '../adapters/model-terms.ts';
import { agentLoop } from '../store/agent-loops.ts';
import { EXECUTIVE } from '../store/builtin-loops.ts';
import { count, roundUsd, usd } from '../store/format.ts';
import { realSpendOfJob } from '../store/ledgers/call-queries.ts';
import { attemptsOf, loopRunsDuring, recordedEnd } from '../store/ledgers/loop-queries.ts';
import type { End } from '../store/ledgers/loops.ts';
import type { Store } from '../store/store.ts';
import { declaredJob, thisDay, type Workspace } from '../store/workspace.ts';
import type { DaySpend, Hold } from './budget.ts';
import type { Skip } from './gate-rules.ts';
import { worstCase } from './worst-case.ts';

/** A briefing, or a report and its criteria, at a likely size. */
export const TYPICAL_CALL_TOKENS = 16_000;

/** Without a maxRunUsd, a run needs the worst case of this many such calls, and takes up to twice that. */
const LEAST = { calls: 4, usd: 0.5 };
const EXECUTIVE_DAILY_USD = 2;

/** A loop has failed once this many runs in a row have used the model and come to nothing. */
const FAILURES_TO_END = 5;

/** What a loop may spend in a day by itself. */
export const ownDailyUsd = (workspace: Workspace, job: string): number | undefined =>
  job === EXECUTIVE
    ? (workspace.config.executive?.dailyUsd ?? EXECUTIVE_DAILY_USD)
    : agentLoop(workspace, job)?.settings.dailyUsd;

const spentToday = (store: Store, job: string): number => roundUsd(realSpendOfJob(store, job, thisDay(store)));

export function agentHold(store: Store, job: string, { dailyUsd, spentUsd, heldUsd }: DaySpend): Hold {
  const model = modelNameFor(store, job) ?? DEFAULT_MODEL;
  const hold = { billing: termsOf(store, model).billing, byCalls: true } as const;
  const call = worstCase(store, job, model, TYPICAL_CALL_TOKENS);
  const declared = declaredJob(store, job)?.maxRunUsd;
  if (call === undefined) return hold;
  if (declared !== undefined) return { ...hold, heldUsd: declared };
  const [own, all] = [ownDailyUsd(store, job) ?? Infinity, dailyUsd ?? Infinity];
  const usual = Math.max(LEAST.usd, Math.round(LEAST.calls * call * 10) / 10);
  const left = Math.min(own - spentToday(store, job), all - spentUsd - heldUsd);
  // A small budget must not shut a loop out for ever.
  return { ...hold, heldUsd: roundUsd(Math.max(Math.min(usual, own, all), Math.min(2 * usual, left))) };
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

export function ownBudgetObjection(store: Store, job: string, { heldUsd }: Hold): Skip | undefined {
  const cap = ownDailyUsd(store, job);
  if (cap === undefined || heldUsd === undefined) return undefined;
  const spent = spentToday(store, job);
  if (roundUsd(spent + heldUsd) <= cap && spent < cap) return undefined;
  const reason = `it has spent ${usd(spent)} of its own dailyUsd, ${usd(cap)}, and a run holds ${usd(heldUsd)}.`;
  return { skip: 'budget', reason };
}

/** Cycles that chose to do nothing are not counted, and nor is going on with one after its answer. */
export const cyclesToday = (store: Store): number =>
  loopRunsDuring(store, EXECUTIVE, thisDay(store)).filter(
    ({ conclusion, trigger }) => conclusion?.outcome !== 'skipped' && trigger !== 'answer',
  ).length;
