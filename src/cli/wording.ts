// How runs and actions are put in a line, wherever they are shown.

import { headline } from '../actions/proposal.ts';
import { stateName } from '../agent/run-state.ts';
import { runCells } from '../runs/wording.ts';
import { wallClock } from '../store/clock.ts';
import type { Proposal } from '../store/ledgers/actions.ts';
import { type Launch, shortId, startOf } from '../store/ledgers/run-queries.ts';
import type { Part } from '../store/markdown.ts';
import type { Store } from '../store/store.ts';
import { withoutEmptyColumns } from './parts.ts';

/** With `outcomeOf`, a run whose page has steps or calls is shown with its id, and an agent's with what it came to. */
export function runsTable(
  store: Store,
  runs: readonly Launch[],
  outcomeOf?: (run: Launch) => string | undefined,
): NonNullable<Part['table']> {
  const header = ['Started', 'Job', 'Status', 'Took>', 'Cost', 'Id', 'Outcome', 'Note'];
  const rows = runs.map((run) => {
    const [status, took, cost, note] = runCells(store, run);
    const outcome = outcomeOf?.(run) ?? '';
    const id = outcome || (outcomeOf && (run.type === 'run.started' || 'calls' in run)) ? shortId(run.run) : '';
    return [wallClock(startOf(run), store.config.timezone), run.job, status, took, cost, id, stateName(outcome), note];
  });
  return withoutEmptyColumns(header, rows);
}

export const actionLine = (action: Proposal): string => `${action.id} ${headline(action)}`;
