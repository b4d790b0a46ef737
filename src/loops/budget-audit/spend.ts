// Where the money went and where it is heading: a pure function of costs and the time.

import type { Pricer } from '../../adapters/prices/cost.ts';
import { DAY, iso, monthOf, SECOND, type Span, type Zone } from '../../store/clock.ts';
import { roundUsd } from '../../store/format.ts';
import type { CallFinished } from '../../store/ledgers/calls.ts';
import { jobKey, type RunFinished } from '../../store/ledgers/runs.ts';
import { groupBy } from '../../store/lists.ts';

export const SPEND_DAYS = 30;

const WEEK = 7 * DAY;

/** Real dollars were reported or held; estimated ones come from the price table; imputed ones a subscription covers. */
export type Amounts = { realUsd: number; estimatedUsd: number; imputedUsd: number; unknownRuns: number };

export type Cost = Partial<Amounts> & { at: number; key: string; job: string; model: string | null };

type SpendRow = Amounts & { job: string; model: string | null; runs: number };

export type Spend = Amounts & {
  until: string;
  byJobAndModel: SpendRow[];
  /** These four count real and estimated dollars, and are null when no cost in their span is known. */
  thisWeekUsd: number | null;
  lastWeekUsd: number | null;
  monthUsd: number | null;
  forecastUsd: number | null;
  weekOnWeek: number | null;
};

/** The stretch of time that a report ending at `until` draws on. */
export const spendSpan = (until: number): Span => ({ start: until - (SPEND_DAYS + 2) * DAY, end: until + 1 });

/** A month can have a hundred thousand of these, so each is made once and in one shape. */
export function costOfRun(run: RunFinished | CallFinished, price: Pricer): Cost | undefined {
  const { job, usage, billing, realUsd = 0, imputedUsd = 0 } = run;
  const [at, key, model] = [Date.parse(run.startedAt), jobKey(run), usage?.model ?? null];
  const cost = {
    at,
    key,
    job,
    model,
    realUsd,
    imputedUsd,
    estimatedUsd: 0,
    unknownRuns: Number(run.cost === 'held' || run.cost === 'seen'),
  };
  if (run.realUsd !== undefined || run.imputedUsd !== undefined) return cost;
  // What such a run used is on its calls' own lines.
  if (billing === 'none' || run.cost === 'unpriced' || ('calls' in run && run.calls && !run.cost)) return undefined;
  const priced = price(usage);
  if (priced === undefined) cost.unknownRuns = 1;
  else cost[billing === 'subscription' ? 'imputedUsd' : 'estimatedUsd'] = priced;
  // A host's run that ends at once and names no model never called one.
  return usage || billing || run.durationMs >= SECOND ? cost : undefined;
}

export function total(costs: readonly Cost[]): Amounts {
  let [real, estimated, imputed, unknownRuns] = [0, 0, 0, 0];
  for (const cost of costs) {
    real += cost.realUsd ?? 0;
    estimated += cost.estimatedUsd ?? 0;
    imputed += cost.imputedUsd ?? 0;
    unknownRuns += cost.unknownRuns ?? 0;
  }
  return { realUsd: roundUsd(real), estimatedUsd: roundUsd(estimated), imputedUsd: roundUsd(imputed), unknownRuns };
}

function paid(costs: readonly Cost[]): number | null {
  const { realUsd, estimatedUsd, unknownRuns } = total(costs);
  return realUsd + estimatedUsd === 0 && unknownRuns > 0 ? null : roundUsd(realUsd + estimatedUsd);
}

export const lastDays = (costs: readonly Cost[], until: number): Cost[] =>
  costs.filter(({ at }) => at > until - SPEND_DAYS * DAY && at <= until);

/** The forecast is the month so far, plus the last week's daily rate for the rest. Old history gets none. */
export function summariseSpend(costs: readonly Cost[], until: number, now: number, zone: Zone): Spend {
  const during = (start: number, end: number): Cost[] => costs.filter(({ at }) => at > start && at <= end);
  const month = monthOf(until, zone);
  const thisWeekUsd = paid(during(until - WEEK, until));
  const lastWeekUsd = paid(during(until - 2 * WEEK, until - WEEK));
  const monthUsd = paid(during(month.start - 1, until));
  const first = costs.reduce((earliest, { at }) => Math.min(earliest, at), until);
  const observed = Math.min(WEEK, Math.max(DAY, until - first));
  const canForecast = until === now && monthUsd !== null && thisWeekUsd !== null;
  const size = (row: Amounts): number => row.realUsd + row.estimatedUsd + row.imputedUsd;

  const recent = lastDays(costs, until);
  const byJobAndModel = [...groupBy(recent, ({ key, model }) => `${key}\n${model}`).values()]
    .map((group) => ({
      job: group.at(-1)?.job ?? '',
      model: group[0]?.model ?? null,
      runs: group.length,
      ...total(group),
    }))
    .sort((a, b) => size(b) - size(a) || b.runs - a.runs);
  return {
    until: iso(until),
    ...total(recent),
    thisWeekUsd,
    lastWeekUsd,
    weekOnWeek: thisWeekUsd !== null && lastWeekUsd ? Number((thisWeekUsd / lastWeekUsd - 1).toFixed(4)) : null,
    monthUsd,
    forecastUsd: canForecast ? roundUsd(monthUsd + (thisWeekUsd * (month.end - until)) / observed) : null,
    byJobAndModel,
  };
}
