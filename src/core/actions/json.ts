import { type ActionState, type Decision, type Proposal, proposalOf } from './ledger.ts';

/** An action as JSON: the proposal, with its `reason`, and the decision, with its `why`. */
export function actionJson(action: Proposal & Decision & { ts: string }, state: ActionState): object {
  const { by, why, cause, restored, joins, ts } = action;
  return { ...proposalOf(action), state, by, why, cause, restored, joins, decidedAt: ts };
}
