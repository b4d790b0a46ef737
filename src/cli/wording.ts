// How runs and actions are put in a line, wherever they are shown.

import { headline } from '../actions/proposal.ts';
import { stateName } from '../agent/run-state.ts';
import { runCells } from '../runs/wording.ts';
import { wallClock, type Zone } from '../store/clock.ts';
import type { Proposal } from '../store/ledgers/actions.ts';
import { type Launch, shortId, startOf } from '../store/ledgers/run-queries.ts';
import type { Part } from '../store/markdown.ts';
import { withoutEmptyColumns } from './parts.ts';

/** With `outcomeOf`, a run that has a page of steps is shown with its id and what it came to. */
export function runsTable(
  runs: readonly Launch[],
  zone: Zone,
  outcomeOf?: (run: Launch) => string | undefined,
): NonNullable<Part['table']> {
  const header = ['Started', 'Job', 'Status', 'Took>', 'Cost', 'Id', 'Outcome', 'Note'];
  const rows = runs.map((run) => {
    const [status, took, cost, note] = runCells(run);
    const outcome = outcomeOf?.(run) ?? '';
    const id = outcome || (outcomeOf && run.type === 'run.started') ? shortId(run.run) : '';
    return [wallClock(startOf(run), zone), run.job, status, took, cost, id, stateName(outcome), note];
  });
  return withoutEmptyColumns(header, rows);
}

export const actionLine = (action: Proposal): string => `${action.id} ${headline(action)}`;
