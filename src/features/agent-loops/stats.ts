import { roundUsd } from '../../base/format.ts';
import { groupBy } from '../../base/lists.ts';
import { declaredJob, thisDay } from '../../config/workspace.ts';
import { actionsOfRun } from '../../core/actions/queries.ts';
import { callsOfRun, type Tokens, tokensOfRun } from '../../core/calls/ledger.ts';
import { askGate } from '../../core/jobs/gate.ts';
import type { Skip } from '../../core/jobs/gate-rules.ts';
import { spendToday } from '../../core/money/budget.ts';
import { ownDailyUsd } from '../../core/money/caps.ts';
import { today } from '../../core/workspace/memory.ts';
import type { Store } from '../../core/workspace/store.ts';
import { requireAgent } from './find.ts';
import { blockedCycles, loopRunsDuring } from './queries.ts';
import { type RunState, stateOfRun } from './verdict.ts';

export type Stats = {
  job: string;
  date: string;
  runs: number;
  outcomes: Partial<Record<RunState, number>>;
  actions: number;
  tokens: Tokens;
  realUsd: number;
  imputedUsd: number;
  /** Null where there is no cap. Money is the least of its own budget and the workspace's two. */
  remaining: { runs: number | null; usd: number | null };
  /** The cycles that wait for an answer, from any day. */
  questions: { run: string; question: string }[];
  /** Why it would not start now. */
  skip: Skip | null;
};

/** Today's figures for one loop. Give this a dry-run store, since asking the gate tidies up. */
export function statsOf(store: Store, name: string): Stats {
  const job = requireAgent(store, name);
  const { objection, startsToday } = askGate(store, job);
  const runs = loopRunsDuring(store, job, thisDay(store));
  const sum = (of: (run: string) => number | undefined): number =>
    runs.reduce((total, { run }) => total + (of(run) ?? 0), 0);
  const realUsd = roundUsd(sum((run) => callsOfRun(store, run)?.realUsd));
  const { dailyUsd, spentUsd, monthlyUsd, monthSpentUsd } = spendToday(store);
  const usd = Math.min(
    (ownDailyUsd(store, job) ?? Infinity) - realUsd,
    (dailyUsd ?? Infinity) - spentUsd,
    (monthlyUsd ?? Infinity) - (monthSpentUsd ?? 0),
  );
  const most = declaredJob(store, job)?.maxDailyRuns;
  return {
    job,
    date: today(store),
    runs: runs.length,
    outcomes: Object.fromEntries(
      [...groupBy(runs, (run) => stateOfRun(store, run))].map(([state, each]) => [state, each.length]),
    ),
    actions: sum((run) => actionsOfRun(store, run).filter(({ state }) => state !== 'joined').length),
    tokens: {
      input: sum((run) => tokensOfRun(store, run).input),
      output: sum((run) => tokensOfRun(store, run).output),
    },
    realUsd,
    imputedUsd: roundUsd(sum((run) => callsOfRun(store, run)?.imputedUsd)),
    remaining: {
      runs: most === undefined ? null : Math.max(0, most - startsToday),
      usd: usd === Infinity ? null : Math.max(0, roundUsd(usd)),
    },
    questions: blockedCycles(store)
      .filter((cycle) => cycle.job === job && cycle.answer === null)
      .map(({ run, conclusion }) => ({ run, question: conclusion?.question ?? '' })),
    skip: objection ?? null,
  };
}
