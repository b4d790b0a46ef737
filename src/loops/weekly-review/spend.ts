import { sum } from '../../equilibrium/arithmetic.ts';
import type { Span } from '../../store/clock.ts';
import { roundUsd } from '../../store/format.ts';
import type { Queries } from '../../store/ledger-index.ts';
import { callsDuring } from '../../store/ledgers/call-queries.ts';
import { meteredRuns, realSpend, unknownRunsDuring } from '../../store/ledgers/run-queries.ts';
import { groupBy } from '../../store/lists.ts';

/** Real dollars are those that met the budget, and imputed ones a subscription covered. They are never added. */
type Amounts = { realUsd: number; imputedUsd: number };

export type Spend = Amounts & { unknownRuns: number; byJob: (Amounts & { job: string })[] };

export function spendDuring(index: Queries, span: Span): Spend {
  const charges = [...meteredRuns(index, span), ...callsDuring(index, span)];
  const total = (of: readonly Partial<Amounts>[], key: keyof Amounts): number =>
    roundUsd(sum(of.map((charge) => charge[key] ?? 0)));
  const byJob = [...groupBy(charges, ({ job }) => job)]
    .map(([job, own]) => ({ job, realUsd: total(own, 'realUsd'), imputedUsd: total(own, 'imputedUsd') }))
    .filter(({ realUsd, imputedUsd }) => realUsd > 0 || imputedUsd > 0)
    .sort((a, b) => b.realUsd - a.realUsd || b.imputedUsd - a.imputedUsd);
  const [usd, unknownRuns] = [realSpend(index, span), unknownRunsDuring(index, span)];
  return { realUsd: roundUsd(usd), imputedUsd: total(byJob, 'imputedUsd'), unknownRuns, byJob };
}
