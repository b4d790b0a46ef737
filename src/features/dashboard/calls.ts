// The section of a run's page that lists its calls to a model.

import { figure } from '../../base/format.ts';
import { explanations } from '../../core/money/wording.ts';
import { type Column, type Content, empty, html, pager, section, table } from '../../kit/pages/blocks.ts';
import { address, timeOf, type View } from '../../kit/pages/view.ts';
import { callCells, modelCells } from '../agent-loops/call-list.ts';
import type { RunPage } from '../agent-loops/run-page.ts';

export const CALLS_LISTED = 100;

const USE: Column[] = [
  ['Model', 'name'],
  ['In', 'wide number'],
  ['Cached', 'wide number'],
  ['Out', 'wide number'],
  ['Cost', 'number'],
];

/** `number` counts the pages from 1, going back from the last call. */
export function callsSection(view: View, { run, calls, spend }: RunPage, number: number): Content {
  const { count, listed, byModel } = calls;
  if (count === 0) return undefined;
  const sums = byModel.map((use) => [...modelCells(use), figure(use.calls)]);
  const rows = listed.toReversed().map((call) => ({
    id: `model-call-${call.number}`,
    cells: [figure(call.number), timeOf(view, call.startedAt, 'clock'), ...callCells(call)],
  }));
  const columns: Column[] = [['#', 'number'], ['Started', 'wide'], ...USE, ['Took', 'number'], ['Note', 'wide']];
  return section(
    'calls',
    'Calls',
    [
      (byModel.length > 1 || count > listed.length) && [
        table([...USE, ['Calls', 'number']], sums),
        html`<h3>Each call</h3>`,
      ],
      rows.length > 0 ? table(columns, rows) : empty('There are no more.'),
      pager(number, count > number * CALLS_LISTED, (page) => `${address`/runs/${run}`}?page=${page}#calls`),
      html`<p>${explanations(spend).map((line) => html`<small>${line}</small>`)}</p>`,
    ],
    html`<span class="quiet">${figure(count)}, newest first</span>`,
  );
}
