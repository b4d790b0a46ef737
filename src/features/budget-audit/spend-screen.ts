// `loopkeeper spend` as a table with a bar for each row.

import { wallMinute } from '../../base/clock.ts';
import { count, figure, usd } from '../../base/format.ts';
import { oneLine } from '../../base/text.ts';
import type { Workspace } from '../../config/workspace.ts';
import type { CostSum } from '../../core/money/costs.ts';
import { doubtsText, explanations, realText } from '../../core/money/wording.ts';
import { budgetLines, uncountedLines } from '../../kit/cli/money-text.ts';
import { toTerminal, withoutEmptyColumns } from '../../kit/cli/terminal.ts';
import { type Breakdown, type Grouping, rowName } from './breakdown.ts';

const BAR_WIDTH = 20;
const EIGHTHS = ['', '▏', '▎', '▍', '▌', '▋', '▊', '▉'];

const TITLES: Record<Grouping, string> = { job: 'Job', model: 'Model', day: 'Day' };

/** Any amount at all leaves a mark. */
function bar(share: number): string {
  const eighths = share > 0 ? Math.max(1, Math.round(share * BAR_WIDTH * 8)) : 0;
  return '█'.repeat(eighths >> 3) + EIGHTHS[eighths % 8];
}

function cells(name: string, spending: CostSum, drawn: string, note: string): string[] {
  const { estimatedUsd, imputedUsd, runs, calls } = spending;
  return [
    oneLine(name, 40),
    runs > 0 ? figure(runs) : '',
    calls > 0 ? figure(calls) : '',
    realText(spending) || '-',
    estimatedUsd > 0 ? `~${usd(estimatedUsd)}` : '',
    imputedUsd > 0 ? usd(imputedUsd) : '',
    drawn,
    note,
  ];
}

export function spendScreen({ config, env }: Workspace, breakdown: Breakdown, by: Grouping): string {
  const { total, rows, budget, uncounted } = breakdown;
  const since = wallMinute(Date.parse(breakdown.since), config.timezone).replace(/ 00:00$/, '');
  // Bars of two kinds of dollar would invite adding them up, so they show the most real kind that there is.
  const charted = (['realUsd', 'estimatedUsd', 'imputedUsd'] as const).find((kind) => total[kind] > 0) ?? 'realUsd';
  const top = Math.max(...rows[by].map((row) => row[charted]));
  const lack = total.uncountedRuns > 0 ? `${count(total.uncountedRuns, 'run')} not counted` : '';
  const table = withoutEmptyColumns(
    [TITLES[by], 'Runs>', 'Calls>', 'Real>', 'Estimated>', 'Imputed>', charted.replace('Usd', ' dollars'), 'Note'],
    [
      ...rows[by].map((row) => cells(rowName(row), row, bar(row[charted] / top), doubtsText(row))),
      cells('All', total, '', lack),
    ],
  );
  return [
    total.runs > 0
      ? [toTerminal([{ title: `Spend since ${since}`, table }], env)]
      : [`No run since ${since} is known to have used a model.`],
    explanations(total),
    budgetLines(budget, uncounted),
    uncountedLines(uncounted, Infinity),
  ]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}
