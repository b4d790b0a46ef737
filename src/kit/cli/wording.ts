// How runs and actions are put in a line, wherever they are shown.

import { wallClock } from '../../base/clock.ts';
import { stateName } from '../../base/format.ts';
import type { Part } from '../../base/markdown.ts';
import { runCells } from '../../core/money/wording.ts';
import { type Launch, shortId, startOf } from '../../core/runs/queries.ts';
import type { Store } from '../../core/workspace/store.ts';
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
