// Runs as JSON, the same from a command and from the API.
import { actionJson } from '../../core/actions/wording.ts';
import type { Launch } from '../../core/runs/queries.ts';
import type { Queries } from '../../ledger/tables.ts';
import { loopRunById } from './queries.ts';
import type { RunPage } from './run-page.ts';
import { type RunState, stateOfRun } from './run-state.ts';

/** Only an agent's run has one. */
export function outcomeOf(index: Queries, { run }: Launch): RunState | undefined {
  const agent = loopRunById(index, run);
  return agent && stateOfRun(index, agent);
}

export function runJson(index: Queries, run: Launch): object {
  const { type, ...rest } = run;
  const unfinished = type !== 'run.finished' && {
    status: type === 'run.started' ? 'running' : 'claimed',
    startedAt: run.ts,
  };
  return { ...rest, ...unfinished, outcome: outcomeOf(index, run) };
}

export const runPageJson = (page: RunPage): object => ({
  ...page,
  actions: page.actions.map((action) => actionJson(action, action.state)),
});
