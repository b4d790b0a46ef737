// How a loop files an action without going through the proposals file.

import { configuredHost } from '../../adapters/hosts/hosts.ts';
import { iso } from '../../base/clock.ts';
import { refusal } from '../../base/errors.ts';
import { CONFIG_FILE } from '../../config/workspace.ts';
import { describePause, pauseOver } from '../workspace/kill-switch.ts';
import type { Store } from '../workspace/store.ts';
import { openApplyContext } from './apply-context.ts';
import { decideAll, isDraining } from './intake.ts';
import { writeJournal } from './journal.ts';
import { kindOf, withActions } from './kinds/kinds.ts';
import type { Action } from './ledger.ts';
import { closeLapsed, reconcile } from './lifecycle.ts';
import { readEntry } from './proposal.ts';
import { actionById, findAction } from './queries.ts';
import { jobOfOurRun } from './require-operator.ts';
import { headline } from './wording.ts';

type Filing = { source: string; run?: string; signal?: AbortSignal };

/** Puts one entry through the decision now. Gives the action as it then stands, or the pending one that it repeats. */
export async function fileAction(base: Store, entry: unknown, { source, run, signal }: Filing): Promise<Action> {
  const store = await withActions(base);
  const now = store.now();
  const read = readEntry(store, { ts: `${iso(now)} ${run ?? source}`, at: now, source }, entry ?? null);
  const proposal = { ...read.proposal, run, filedBy: jobOfOurRun(store, run, source) };
  const host = kindOf(store, proposal)?.needsHost ? configuredHost(store, signal) : undefined;
  const context = await openApplyContext(store, host);
  const pause = pauseOver(store);
  if (pause && !isDraining(store, proposal)) throw refusal(`Nothing was filed, because ${describePause(pause)}`);
  if (store.configProblem) throw refusal(`Nothing was filed, because ${CONFIG_FILE} has a mistake.`);

  reconcile(context);
  for (const hooks of store.actionHooks) hooks.settle?.(store);
  // Or it could join a twin that has expired.
  closeLapsed(context, proposal);
  await decideAll(context, [{ ...read, proposal }], signal);
  writeJournal(store);
  if (actionById(store, proposal.id)) return findAction(store, proposal.id);
  const cause = context.faults[0] ?? (signal?.aborted ? 'the run was stopped' : 'another change to it is under way');
  throw refusal(`${headline(store, proposal)} was not filed: ${cause}`);
}
