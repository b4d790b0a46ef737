// The operator's decisions: approve, deny and undo.
import { refusal } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import { requireGoodConfig } from '../../config/workspace.ts';
import { describePause, pauseOver } from '../workspace/kill-switch.ts';
import type { Store } from '../workspace/store.ts';
import { isUndoable, withActions } from './kinds/kinds.ts';
import type { Action } from './ledger.ts';
import type { Step } from './lifecycle.ts';
import { lapse } from './lifecycle.ts';
import { onlyByHand } from './pending.ts';
import { rule, ruled } from './policy.ts';
import { IN_FORCE } from './queries.ts';
import { requireOperator } from './require-operator.ts';
import { reversal, standsAs, stepOn } from './step-on.ts';

const decide: typeof stepOn = async (store, ...rest) => {
  requireOperator(store);
  return stepOn(store, ...rest);
};

/** Approval passes the caps and the policy's `draft`. It does not pass the kill switch, `block`, or a changed value. */
export async function approve(base: Store, prefix: string): Promise<Action> {
  const store = await withActions(base);
  requireGoodConfig(store);
  const after = await decide(store, prefix, true, (context, action) => {
    if (IN_FORCE.includes(action.state)) return undefined;
    if (action.state !== 'pending' || action.kind === 'invalid') throw refusal(`${standsAs(store, action)}.`);
    const pause = pauseOver(store);
    if (pause) throw refusal(`${action.id} stays pending, because ${describePause(pause)}`);
    const lapsed = lapse(context, action);
    if (lapsed) return lapsed;

    const check = store.kinds[action.kind].handler.check(context, action);
    const trait = check.verdict === 'sound' ? check.trait : undefined;
    const ruling = rule(store, action.kind, action.target, { trait, job: action.filedBy });
    const obstacle = onlyByHand(store, action);
    if (ruling.mode === 'block') throw refusal(`${action.id} stays pending, because ${ruling.why}.`);
    if (obstacle) throw refusal(`${action.id} stays pending: ${obstacle}`);
    if (check.verdict === 'refuse') store.warn(`Note that ${check.why}.`);
    return ruled<Step>(
      { action, to: 'applied', decision: { by: 'operator', why: 'approved by the operator' } },
      ruling,
    );
  });
  if (after.state === 'failed')
    throw refusal(`${after.id} failed: ${after.why}. "loopkeeper why ${after.id}" has the rest.`);
  if (!IN_FORCE.includes(after.state)) throw refusal(`Not applied. ${standsAs(store, after)}.`);
  return after;
}

export function deny(base: Store, prefix: string, reason?: string): Promise<Action> {
  return decide(base, prefix, false, ({ store }, action) => {
    if (action.state === 'denied') return undefined;
    const hint =
      IN_FORCE.includes(action.state) && isUndoable(store, action)
        ? ` "loopkeeper undo ${action.id}" takes it back.`
        : '';
    if (action.state !== 'pending') throw refusal(`${standsAs(store, action)}.${hint}`);
    const why = `denied by the operator${reason ? `: ${oneLine(store.redact(reason))}` : ''}`;
    return { action, to: 'denied', decision: { by: 'operator', why } };
  });
}

export function undo(store: Store, prefix: string): Promise<Action> {
  return decide(store, prefix, true, (context, action) =>
    reversal(context, action, 'undone', { by: 'operator', why: 'undone by the operator' }),
  );
}
