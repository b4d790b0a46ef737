// What was spent, for whoever shows it: each line of the ledger as one cost, and the one way to add those up.
import type { Pricer } from '../../adapters/prices/cost.ts';
import { SECOND, type Span } from '../../base/clock.ts';
import { roundUsd } from '../../base/format.ts';
import { jobKey } from '../../base/job-name.ts';
import type { Queries } from '../../ledger/tables.ts';
import { type CallRow, type Charge, callRowsOfRun, callsDuring } from '../calls/ledger.ts';
import type { RunClaimed, RunFinished } from '../runs/events.ts';
import { type Launch, meteredRuns, startOf } from '../runs/queries.ts';
import { claimsDuring } from './queries.ts';

/** A call, or what a run was charged besides its calls. */
export type Cost = {
  at: number;
  key: string;
  job: string;
  model: string | null;
  /** A call that was made outside any run stands for one. */
  run?: string;
  isCall?: boolean;
  /** An `open` call's dollars are only its hold. `covered` is a subscription's use, of which there is no figure. */
  basis: NonNullable<Charge['cost']> | 'open' | 'covered';
  realUsd?: number;
  estimatedUsd?: number;
  imputedUsd?: number;
  isGuessed?: boolean;
  /** Some of it is in no figure. */
  isUncounted?: boolean;
};

/** No two of the first four are ever added together. */
export type CostSum = {
  /** Charged to the budget. */
  realUsd: number;
  /** What a subscription covered, at list prices. */
  imputedUsd: number;
  /** Priced afterwards from the tokens of runs that were not charged, such as a host's. */
  estimatedUsd: number;
  /** Held by calls that have not ended. */
  openUsd: number;
  /** These three are parts of realUsd: holds that were charged, what came before a cut, and guessed prices. */
  heldUsd: number;
  seenUsd: number;
  guessedUsd: number;
  runs: number;
  calls: number;
  /** Runs that may have spent real money which is in no figure. */
  uncountedRuns: number;
  /** Runs on a subscription that gave no figure. */
  unreportedRuns: number;
  unpricedCalls: number;
};

type Ended = RunFinished | (RunClaimed & { ts: string });

/** A month can have a hundred thousand of these, so each is made once and in one shape. */
function costOf(line: Ended | CallRow, at: number, basis: Cost['basis']): Required<Cost> {
  const isCall = 'call' in line;
  return {
    at,
    key: jobKey(line),
    job: line.job,
    model: ('usage' in line && line.usage?.model) || null,
    run: isCall ? (line.run ?? line.call) : line.run,
    isCall,
    basis,
    realUsd: line.realUsd ?? 0,
    estimatedUsd: 0,
    imputedUsd: line.imputedUsd ?? 0,
    isGuessed: line.guessedPrice !== undefined,
    isUncounted: basis === 'unknown' || line.uncounted !== undefined,
  };
}

const hasFigure = ({ realUsd, imputedUsd }: Charge): boolean => (realUsd ?? imputedUsd) !== undefined;
const withoutFigure = ({ billing }: Charge): Cost['basis'] => (billing === 'subscription' ? 'covered' : 'unknown');

export function costOfCall(call: CallRow): Cost {
  const { status, cost, uncounted } = call;
  // One that has neither a figure nor a doubt was refused, or is known to be free.
  const basis = cost === 'unknown' || (uncounted && !cost) ? withoutFigure(call) : (cost ?? 'reported');
  return costOf(call, Date.parse(call.startedAt), status === undefined ? 'open' : basis);
}

/** Undefined when it was charged nothing besides its calls. With `price`, tokens that nobody charged are estimated. */
export function costOfRun(run: Ended, price?: Pricer): Cost | undefined {
  const [{ billing, cost }, at] = [run, startOf(run)];
  if (hasFigure(run) || cost === 'unpriced') return costOf(run, at, cost ?? 'reported');
  if (billing === 'none') return undefined;
  // The usage of a run that has calls includes theirs, and those are charged on their own lines.
  if (run.type === 'run.claimed' || run.calls || !price) return cost && costOf(run, at, withoutFigure(run));
  const priced = price(run.usage);
  if (priced !== undefined)
    return { ...costOf(run, at, 'reported'), [billing === 'subscription' ? 'imputedUsd' : 'estimatedUsd']: priced };
  // A host's run that ends at once and names no model never called one.
  return run.usage || billing || run.durationMs >= SECOND ? costOf(run, at, withoutFigure(run)) : undefined;
}

/** The costs of the runs and calls that started in a span. */
export function costsDuring(index: Queries, span: Span, price: Pricer, runs = meteredRuns(index, span)): Cost[] {
  return [
    ...[...runs, ...claimsDuring(index, span)].flatMap((run) => costOfRun(run, price) ?? []),
    ...callsDuring(index, span).map(costOfCall),
  ];
}

/** All of one run's costs as they stand now, with those of calls that have outlived it. */
export function costsOfRun(index: Queries, launch: Launch | RunFinished): Cost[] {
  const own = launch.type === 'run.started' ? undefined : costOfRun(launch);
  return [...(own ? [own] : []), ...callRowsOfRun(index, launch.run).map(costOfCall)];
}

/** How many runs some costs are of. */
export const runsAmong = (costs: readonly Cost[]): number => new Set(costs.map((cost) => cost.run ?? cost)).size;

/** The three sums that every cost has a part in, without the counts that `addUp` takes longer over. */
export function dollarsIn(costs: readonly Cost[]): Pick<CostSum, 'realUsd' | 'imputedUsd' | 'estimatedUsd'> {
  let [real, imputed, estimated] = [0, 0, 0];
  for (const { basis, realUsd = 0, imputedUsd = 0, estimatedUsd = 0 } of costs) {
    if (basis !== 'open') real += realUsd;
    imputed += imputedUsd;
    estimated += estimatedUsd;
  }
  return { realUsd: roundUsd(real), imputedUsd: roundUsd(imputed), estimatedUsd: roundUsd(estimated) };
}

export function addUp(costs: readonly Cost[]): CostSum {
  const having = (basis: Cost['basis']): Cost[] => costs.filter((cost) => cost.basis === basis);
  const sum = (of: readonly Cost[]): number => roundUsd(of.reduce((total, { realUsd = 0 }) => total + realUsd, 0));
  // A job makes up for a call that the meter cannot price by reporting that cost itself.
  const selfReported = new Set(having('reported').flatMap(({ isCall, run }) => (isCall ? [] : run)));
  return {
    ...dollarsIn(costs),
    openUsd: sum(having('open')),
    heldUsd: sum(having('held')),
    seenUsd: sum(having('seen')),
    guessedUsd: sum(costs.filter(({ isGuessed }) => isGuessed)),
    runs: runsAmong(costs),
    calls: costs.filter(({ isCall }) => isCall).length,
    uncountedRuns: runsAmong(
      costs.filter(({ isUncounted, isCall, run }) => isUncounted && !(isCall && selfReported.has(run))),
    ),
    unreportedRuns: runsAmong(having('covered')),
    unpricedCalls: having('unpriced').length,
  };
}

/** Whether its figures are the whole cost, and rest on nothing but what was reported. */
export const isExact = (spending: CostSum): boolean =>
  (['openUsd', 'heldUsd', 'seenUsd', 'guessedUsd', 'uncountedRuns', 'unreportedRuns', 'unpricedCalls'] as const).every(
    (doubt) => spending[doubt] === 0,
  );
