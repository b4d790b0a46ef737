// One kind of dollar as a bar for each day. As in the chart of durations, everything across is placed by percentage.

import { usd } from '../../base/format.ts';
import { doubtsText, realText } from '../../core/money/wording.ts';
import { dateLabel, dollarAxis } from '../../kit/pages/axes.ts';
import { percent } from '../../kit/pages/blocks.ts';
import { grid } from '../../kit/pages/chart.ts';
import { icon, mark } from '../../kit/pages/marks.ts';
import { type Html, html } from '../../kit/pages/markup.ts';
import type { SpendRow } from '../budget-audit/breakdown.ts';

export type Dollars = 'realUsd' | 'estimatedUsd' | 'imputedUsd';

const PLOT = { top: 16, bottom: 170 };
const MOST_DATES = 7;

/** So that a workspace's first day is not one bar as wide as the page. */
const LEAST_PLACES = 7;

/** A budget this many times the dearest day would flatten the bars, and is left to the figures above. */
const FAR_BUDGET = 8;

/** `days` are consecutive and end today. `budgetUsd` is the daily budget, where that applies to these dollars. */
export function spendChart(days: readonly SpendRow[], kind: Dollars, budgetUsd: number | null): Html {
  const places = Math.max(LEAST_PLACES, days.length);
  const place = (i: number): number => (places - days.length + i + 0.5) / places;
  const dearest = Math.max(...days.map((day) => day[kind]));
  const limit = budgetUsd !== null && (dearest === 0 || budgetUsd <= FAR_BUDGET * dearest) ? budgetUsd : null;
  const dollars = dollarAxis(Math.max(dearest, limit ?? 0));
  const y = (amount: number): number =>
    Number((PLOT.bottom - dollars.place(amount) * (PLOT.bottom - PLOT.top)).toFixed(1));
  const step = Math.ceil(places / MOST_DATES);
  const ticks = days.flatMap(({ key }, i) =>
    (days.length - 1 - i) % step === 0 ? { value: i, label: dateLabel(key) } : [],
  );
  const isShort = (day: SpendRow): boolean => kind === 'realUsd' && day.uncountedRuns > 0;
  const words = (day: SpendRow): string =>
    kind === 'realUsd'
      ? [realText(day), doubtsText(day)].filter(Boolean).join(', ') || 'none'
      : `${usd(day[kind])} ${kind.replace('Usd', '')}`;

  const bars = days.map((day, i) => {
    const top = day[kind] > 0 ? Math.min(y(day[kind]), PLOT.bottom - 1.5) : PLOT.bottom;
    return html`<g><title>${day.key}: ${words(day)}</title><rect x="${percent(place(i) - 0.38 / places)}" width="${percent(0.76 / places)}" y="${top}" height="${(PLOT.bottom - top).toFixed(1)}"/>${
      isShort(day) && mark('waiting', percent(place(i)), top - 9)
    }</g>`;
  });
  const rows = dollars.ticks.map(({ value, label }) => ({ y: y(value), label }));
  const line =
    limit !== null &&
    html`<g class="limit"><line x2="100%" y1="${y(limit)}" y2="${y(limit)}"/><text x="100%" dx="6" y="${y(limit)}">${usd(limit)}</text></g>`;
  return html`<figure class="chart"><div><svg height="${PLOT.bottom + 24}" role="img" aria-label="${kind.replace('Usd', '')} dollars on each day from ${days[0]?.key}; the most was ${usd(dearest)}">
${grid({ place, ticks }, rows, PLOT.bottom)}<g class="days ${kind}">${bars}</g>${line}</svg></div>
<figcaption class="legend">${
    line &&
    html`<span><svg class="icon limit" aria-hidden="true"><line x2="12" y1="6" y2="6"/></svg>daily budget</span>`
  }${days.some(isShort) && html`<span>${icon('waiting')}some runs were not counted</span>`}</figcaption></figure>`;
}
