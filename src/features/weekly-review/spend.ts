import { pricer } from '../../adapters/prices/cost.ts';
import type { Span } from '../../base/clock.ts';
import { groupBy } from '../../base/lists.ts';
import { addUp, type CostSum, costsDuring } from '../../core/money/costs.ts';
import type { Store } from '../../core/workspace/store.ts';

export type WeekSpend = CostSum & { unknownRuns: number; byJob: (CostSum & { job: string })[] };

export function spendDuring(store: Store, span: Span): WeekSpend {
  const costs = costsDuring(store, span, pricer(store.config.prices));
  const byJob = [...groupBy(costs, ({ job }) => job)]
    .map(([job, own]) => ({ job, ...addUp(own) }))
    .filter(({ realUsd, imputedUsd }) => realUsd > 0 || imputedUsd > 0)
    .sort((a, b) => b.realUsd - a.realUsd || b.imputedUsd - a.imputedUsd);
  const total = addUp(costs);
  return { ...total, unknownRuns: total.uncountedRuns, byJob };
}
