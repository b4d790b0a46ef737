// The operator's decisions: approve, deny and undo.
import { configuredHost } from '../adapters/configured-host.ts';
import { treeOfRun } from '../runs/orphans.ts';
import { RUN_VARIABLE } from '../runs/process-tree.ts';
import { fault, refusal, usageError } from '../store/errors.ts';
import { some } from '../store/format.ts';
import { describePause, pauseOver } from '../store/kill-switch.ts';
import { actionById, actionsByPrefix, actionsIn, actionsOn, IN_FORCE } from '../store/ledgers/action-queries.ts';
import { type Action, type Decision, stateText, subjectOf } from '../store/ledgers/actions.ts';
import { openRuns } from '../store/ledgers/run-queries.ts';
import type { Store } from '../store/store.ts';
import { oneLine } from '../store/text.ts';
import { requireGoodConfig, type Workspace } from '../store/workspace.ts';
import { writeJournal } from './journal.ts';
import { isStartedBy } from './kinds/execute.ts';
import { handlerFor, isUndoable, kindNamed } from './kinds/handlers.ts';
import { enact, isBusy, reconcile, type Step } from './lifecycle.ts';
import { lapse } from './pending.ts';
import { rule, ruled } from './policy.ts';
import { headline } from './proposal.ts';
import { isHosted, type Scene, setScene } from './scene.ts';

/** The action that an id or a unique prefix names. A repeat stands for the action that it joined. */
export function findAction(store: Store, prefix: string): Action {
  const wanted = prefix.trim().toLowerCase();
  const matches = wanted === '' ? [] : actionsByPrefix(store, wanted);
  const [action] = matches;
  if (!action)
    throw usageError(`No action has the id "${oneLine(prefix, 40)}". "loopkeeper proposals --all" lists them.`);
  if (matches.length > 1) {
    const ids = matches.map(({ id }) => id);
    throw usageError(`"${wanted}" starts several ids: ${some(ids, 5)}. Give more of it.`);
  }
  return (action.joins && actionById(store, action.joins)) || action;
}

const insideJob = (job = 'a job'): Error => refusal(`This is running inside ${job}, and only the operator may do it.`);

/** The half of `requireOperator` that needs no ledger. */
export function requireOutsideRun({ env }: Workspace): void {
  if (env[RUN_VARIABLE]) throw insideJob(env.LOOPKEEPER_JOB);
}

/** An agent that could approve its own proposals would have no limits. Clearing the variable does not hide it. */
export function requireOperator(store: Store): void {
  requireOutsideRun(store);
  const inside = openRuns(store).find((run) => treeOfRun(store, run)().some(({ pid }) => pid === process.pid));
  if (inside) throw insideJob(inside.job);
  const parent = actionsIn(store, 'applying', 'reverting').find(isStartedBy);
  if (parent) throw insideJob(`action ${parent.id}`);
}

function standsAs(action: Action): string {
  return `${action.id} (${headline(action)}) is ${stateText(action.state)}: ${action.why}`;
}

/** Takes a step on an action as it stands under the write lock, and gives the action after it. */
export async function stepOn(
  store: Store,
  prefix: string,
  needsHost: boolean,
  choose: (scene: Scene, action: Action) => Step | undefined,
): Promise<Action> {
  const found = findAction(store, prefix);
  const hosted = isHosted(found) && (needsHost || found.intent !== undefined);
  const scene = await setScene(store, hosted ? configuredHost(store) : undefined);
  if (scene.faults[0]) throw fault(`${scene.faults[0]}\n${found.id} is as it was.`);
  reconcile(scene);
  try {
    await enact(scene, () => {
      const action = findAction(store, found.id);
      if (isBusy(scene, action))
        throw refusal(`Another change to ${action.target} is under way. Try again in a moment.`);
      return choose(scene, action);
    });
  } finally {
    writeJournal(store);
  }
  if (scene.faults[0]) throw fault(scene.faults[0]);
  return findAction(store, found.id);
}

const decide: typeof stepOn = async (store, ...rest) => {
  requireOperator(store);
  return stepOn(store, ...rest);
};

/** Approval passes the caps and the policy's `draft`. It does not pass the kill switch, `block`, or a changed value. */
export async function approve(store: Store, prefix: string): Promise<Action> {
  requireGoodConfig(store);
  const after = await decide(store, prefix, true, (scene, action) => {
    if (IN_FORCE.includes(action.state)) return undefined;
    if (action.state !== 'pending' || action.kind === 'invalid') throw refusal(`${standsAs(action)}.`);
    const pause = pauseOver(store);
    if (pause) throw refusal(`${action.id} stays pending, because ${describePause(pause)}`);
    const lapsed = lapse(scene, action);
    if (lapsed) return lapsed;

    const { handler, unable } = kindNamed(action.kind);
    const check = handler.check(scene, action);
    const { trait, byHand } = check.verdict === 'sound' ? check : { trait: undefined, byHand: undefined };
    const ruling = rule(store, action.kind, action.target, { trait, job: action.filedBy });
    const obstacle = unable?.(store.config) ?? byHand;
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
  if (!IN_FORCE.includes(after.state)) throw refusal(`Not applied. ${standsAs(after)}.`);
  return after;
}

export function deny(store: Store, prefix: string, reason?: string): Promise<Action> {
  return decide(store, prefix, false, (_scene, action) => {
    if (action.state === 'denied') return undefined;
    const hint =
      IN_FORCE.includes(action.state) && isUndoable(store, action)
        ? ` "loopkeeper undo ${action.id}" takes it back.`
        : '';
    if (action.state !== 'pending') throw refusal(`${standsAs(action)}.${hint}`);
    const why = `denied by the operator${reason ? `: ${oneLine(store.redact(reason))}` : ''}`;
    return { action, to: 'denied', decision: { by: 'operator', why } };
  });
}

export function undo(store: Store, prefix: string): Promise<Action> {
  return decide(store, prefix, true, (scene, action) =>
    reversal(scene, action, 'undone', { by: 'operator', why: 'undone by the operator' }),
  );
}

/** The step that takes an action back, unless that has been done. Throws when it cannot be. */
export function reversal(
  scene: Scene,
  action: Action,
  to: 'undone' | 'rolled_back',
  decision: Decision,
): Step | undefined {
  const { store } = scene;
  if (action.state === 'undone' || action.state === to) return undefined;
  if (!IN_FORCE.includes(action.state)) throw refusal(`There is nothing to undo. ${standsAs(action)}.`);
  if (!isUndoable(store, action)) {
    const lacks = handlerFor(action)?.undo ? `, since policy.${action.kind}.handler.undo is not set` : '';
    throw refusal(`${action.id} (${headline(action)}) has run, and cannot be undone${lacks}.`);
  }
  if (action.kind !== 'cron_edit') return { action, to, decision };
  if (action.host && !scene.host?.setTimeout)
    throw usageError('Set hosts.openclaw.command to undo a change in OpenClaw.');
  const top = actionsOn(store, subjectOf(action)).findLast(({ state }) => IN_FORCE.includes(state));
  if (top && top.id !== action.id) throw refusal(`${top.id} (${headline(top)}) was applied after it. Undo that first.`);
  return { action, to, decision: { ...decision, restored: action.old } };
}
