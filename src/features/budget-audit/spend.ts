// Where the money went and where it is heading: a pure function of costs and the time.

import { DAY, iso, monthOf, type Span, type Zone } from '../../base/clock.ts';
import { roundUsd } from '../../base/format.ts';
import { groupBy } from '../../base/lists.ts';
import { type Cost, dollarsIn, runsAmong } from '../../core/money/costs.ts';

export const SPEND_DAYS = 30;

const WEEK = 7 * DAY;

/** Real dollars were reported or held; estimated ones come from the price table; imputed ones a subscription covers. */
export type Amounts = { realUsd: number; estimatedUsd: number; imputedUsd: number; unknownRuns: number };

/** In `runs`, each call counts as one. */
type SpendRow = Amounts & { job: string; model: string | null; runs: number; distinctRuns: number };

export type Spend = Amounts & {
  until: string;
  /** One that used several models is in several rows. */
  distinctRuns: number;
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

/** A run is unknown here unless all of its cost was reported. */
export function total(costs: readonly Cost[]): Amounts {
  const { realUsd, estimatedUsd, imputedUsd } = dollarsIn(costs);
  const unknown = costs.filter(({ basis, isUncounted }) => isUncounted || basis !== 'reported');
  return { realUsd, estimatedUsd, imputedUsd, unknownRuns: runsAmong(unknown) };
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
      distinctRuns: runsAmong(group),
      ...total(group),
    }))
    .sort((a, b) => size(b) - size(a) || b.runs - a.runs);
  return {
    until: iso(until),
    distinctRuns: runsAmong(recent),
    ...total(recent),
    thisWeekUsd,
    lastWeekUsd,
    weekOnWeek: thisWeekUsd !== null && lastWeekUsd ? Number((thisWeekUsd / lastWeekUsd - 1).toFixed(4)) : null,
    monthUsd,
    forecastUsd: canForecast ? roundUsd(monthUsd + (thisWeekUsd * (month.end - until)) / observed) : null,
    byJobAndModel,
  };
}
