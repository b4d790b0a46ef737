// How runs and actions are put in a line, wherever they are shown.

import { headline } from '../actions/proposal.ts';
import { stateName } from '../agent/run-state.ts';
import type { Alert } from '../alerts/state.ts';
import { runCells } from '../runs/wording.ts';
import { iso, wallClock, type Zone } from '../store/clock.ts';
import { type ActionState, type Decision, type Proposal, proposalOf } from '../store/ledgers/actions.ts';
import { type Launch, shortId, startOf } from '../store/ledgers/run-queries.ts';
import type { Part } from '../store/markdown.ts';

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
  const used = (_cell: string, i: number): boolean => rows.some((row) => row[i]);
  return { header: header.filter(used), rows: rows.map((row) => row.filter(used)) };
}

/** An action for `--json`: the proposal, with its `reason`, and the decision, with its `why`. */
export function actionJson(action: Proposal & Decision & { ts: string }, state: ActionState): object {
  const { by, why, cause, restored, joins, ts } = action;
  return { ...proposalOf(action), state, by, why, cause, restored, joins, decidedAt: ts };
}

export const actionLine = (action: Proposal): string => `${action.id} ${headline(action)}`;

export function alertJson({ id, kind, name, message, raisedAt, times, acknowledged, snoozedUntil }: Alert): object {
  const snoozed = snoozedUntil === undefined ? null : iso(snoozedUntil);
  return { id, kind, name, message, raisedAt: iso(raisedAt), timesSent: times, acknowledged, snoozedUntil: snoozed };
}
