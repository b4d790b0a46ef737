// Where the money went: over time, by job and by model.

import { figure, usd } from '../../base/format.ts';
import { doubtsText, explanations, realText } from '../../core/money/wording.ts';
import type { Store } from '../../core/workspace/store.ts';
import { type Column, choices, empty, figures, fold, heading, meter, section, table } from '../../kit/pages/blocks.ts';
import { type Page, REFRESH } from '../../kit/pages/layout.ts';
import { type Content, type Html, html } from '../../kit/pages/markup.ts';
import { jobLink, served, timeOf, type View } from '../../kit/pages/view.ts';
import { uncountedNotice } from '../agent-loops/pages/needs.ts';
import { type Breakdown, breakdownOf, readSince, rowName, type SpendRow } from '../budget-audit/breakdown.ts';
import { type Dollars, spendChart } from './spend-chart.ts';
import { budgetFacts } from './standing.ts';

export const SPEND_SPANS = [7, 30, 90];
export const USUAL_SPAN = 30;

const CHARTS: Record<Dollars, string> = {
  realUsd: 'Real dollars a day',
  estimatedUsd: 'Estimated dollars a day',
  imputedUsd: 'Imputed dollars a day',
};

function spendTable(title: string, rows: readonly SpendRow[], nameOf: (row: SpendRow) => Content): Html {
  const top = Math.max(...rows.map(({ realUsd }) => realUsd));
  const all: [Column, (row: SpendRow) => Content][] = [
    [[title, 'name'], nameOf],
    [['Runs', 'wide number'], ({ runs }) => runs > 0 && figure(runs)],
    [['Calls', 'wide number'], ({ calls }) => calls > 0 && figure(calls)],
    [['Real', 'number'], (row) => realText(row) || '–'],
    [['', 'wide'], ({ realUsd }) => realUsd > 0 && meter(realUsd / top, 'busy')],
    [['Estimated', 'number'], ({ estimatedUsd }) => estimatedUsd > 0 && `~${usd(estimatedUsd)}`],
    [['Imputed', 'number'], ({ imputedUsd }) => imputedUsd > 0 && usd(imputedUsd)],
    [['Note', 'name'], doubtsText],
  ];
  const used = all.filter(([, cell]) => rows.some(cell));
  return table(
    used.map(([column]) => column),
    rows.map((row) => ({ cells: used.map(([, cell]) => cell(row)) })),
  );
}

/** Each kind of dollar has a chart of its own, since stacked bars would add them up. */
function details(view: View, { total, rows, budget }: Breakdown): Content {
  const charted = (Object.keys(CHARTS) as Dollars[]).filter(
    (kind) => total[kind] > 0 || (kind === 'realUsd' && total.uncountedRuns > 0),
  );
  return [
    charted.map((kind) =>
      section(`chart-${kind}`, CHARTS[kind], spendChart(rows.day, kind, kind === 'realUsd' ? budget.dailyUsd : null)),
    ),
    fold('by-day', 'Each day, as a table', spendTable('Day', rows.day.toReversed(), rowName)),
    section(
      'by-job',
      'By job',
      spendTable('Job', rows.job, (row) => jobLink(view, row.key, rowName(row))),
    ),
    section('by-model', 'By model', spendTable('Model', rows.model, rowName)),
    html`<p id="words">${explanations(total).map((line) => html`<small>${line}</small>`)}</p>`,
  ];
}

/** `isEmpty` when no run in those days is known to have used a model. */
export function spendPage(store: Store, view: View, days: number): Page & { isEmpty: boolean } {
  const breakdown = breakdownOf(store, readSince(store, `${days}d`));
  const { total, budget, uncounted, since } = breakdown;
  const spans = choices(
    'Days shown',
    SPEND_SPANS.map((span) => [`${span} days`, `/spend?days=${span}`, span === days]),
  );
  const isEmpty = total.runs === 0;
  return {
    title: 'Spend',
    tab: 'Spend',
    refresh: REFRESH.resting,
    isEmpty,
    body: [
      heading('spend', 'Spend', html`Since ${timeOf(view, since)}`, served(view, spans)),
      figures(
        [
          [
            `Real, in ${days} days`,
            realText(total) || (total.uncountedRuns > 0 ? 'unknown' : 'none'),
            doubtsText(total),
          ],
          ['Estimated', total.estimatedUsd > 0 && `~${usd(total.estimatedUsd)}`, 'from tokens, outside the budget'],
          ['Imputed', total.imputedUsd > 0 && usd(total.imputedUsd), 'covered by a subscription'],
          ...budgetFacts({ spend: budget, uncounted, jobs: [] }),
        ],
        'spend-figures',
      ),
      // In a file, the overview above has it.
      served(view, uncountedNotice(view, uncounted)),
      isEmpty
        ? empty(
            'No run in these days is known to have used a model. Under a budget, every job is metered:',
            'loopkeeper config set budget.dailyUsd 2',
          )
        : details(view, breakdown),
    ],
  };
}
