// How the budgets stand and which jobs they miss, as `status` and `spend` both say it.

import { count, some, usd } from '../../base/format.ts';
import { groupBy } from '../../base/lists.ts';
import { oneLine } from '../../base/text.ts';
import type { UncountedJob } from '../../core/money/blind-spots.ts';
import type { DaySpend } from '../../core/money/budget.ts';

const WIDTH = 80;

/** Today's line, and the month's if that has a budget. A sum that is known to be short is not called what was spent. */
export function budgetLines(spend: DaySpend, uncounted: readonly UncountedJob[]): string[] {
  const { spentUsd, dailyUsd, heldUsd, unknownRuns, monthlyUsd, monthSpentUsd } = spend;
  const verb = uncounted.length + unknownRuns > 0 ? 'counted' : 'spent';
  const today = [
    `${usd(spentUsd)}${dailyUsd === null ? '' : ` of ${usd(dailyUsd)}`} ${verb} today`,
    heldUsd > 0 && `${usd(heldUsd)} held`,
    uncounted.length > 0
      ? `${count(uncounted.length, 'job')} not counted`
      : unknownRuns > 0 && `${count(unknownRuns, 'run')} not counted`,
  ];
  return [
    `${today.filter(Boolean).join(', ')}.`,
    ...(monthlyUsd === null ? [] : [`${usd(monthSpentUsd ?? 0)} of ${usd(monthlyUsd)} ${verb} this month.`]),
  ];
}

/** A remedy is no use with its end cut off, so it is wrapped. */
function wrapped(text: string): string[] {
  const lines: string[] = [];
  for (const word of oneLine(text, 1000).split(' ')) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + word.length < WIDTH) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(`${last === undefined ? '  ' : '    '}${word}`);
  }
  return lines;
}

/** Jobs with one cause share an entry, and at `most` so many entries are shown. */
export function uncountedLines(uncounted: readonly UncountedJob[], most: number): string[] {
  if (uncounted.length === 0) return [];
  const causes = [...groupBy(uncounted, ({ why }) => why)];
  const them = uncounted.length === 1 ? 'it' : 'them';
  const effect = uncounted.every(({ limited }) => limited) ? `, so no limit of money holds for ${them}` : '';
  const entries = causes.slice(0, most).map(([why, alike]) => {
    const jobs = alike.map(({ job }) => job);
    return `${some(jobs, most * 3)}: ${why}`;
  });
  return [
    `${count(uncounted.length, 'job is', 'jobs are')} not counted${effect}:`,
    ...entries.flatMap(wrapped),
    ...(causes.length > most ? ['  and more: loopkeeper status --all'] : []),
  ];
}
