// How a loop files an action, and takes one back, without going through the proposals file.

import { configuredHost } from '../../adapters/hosts/hosts.ts';
import { iso } from '../../base/clock.ts';
import { refusal } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import { CONFIG_FILE } from '../../config/workspace.ts';
import { settleTrust } from '../../features/trust/settle.ts';
import { treeOfRun } from '../runs/orphans.ts';
import { holdsUs } from '../runs/process-tree.ts';
import { openRuns } from '../runs/queries.ts';
import { describePause, pauseOver } from '../workspace/kill-switch.ts';
import type { Store } from '../workspace/store.ts';
import { openApplyContext } from './apply-context.ts';
import { findAction } from './find.ts';
import { decideAll, isDraining } from './intake.ts';
import { writeJournal } from './journal.ts';
import type { Action } from './ledger.ts';
import { reconcile } from './lifecycle.ts';
import { closeLapsed } from './pending.ts';
import { headline, readEntry } from './proposal.ts';
import { actionById } from './queries.ts';
import { reversal, stepOn } from './step-on.ts';

type Filing = { source: string; run?: string; signal?: AbortSignal };

/** Puts one entry through the decision now. Gives the action as it then stands, or the pending one that it repeats. */
export async function fileAction(store: Store, entry: unknown, { source, run, signal }: Filing): Promise<Action> {
  const now = store.now();
  const read = readEntry(store, { ts: `${iso(now)} ${run ?? source}`, at: now, source }, entry ?? null);
  const proposal = { ...read.proposal, run, filedBy: jobOfOurRun(store, run, source) };
  const context = await openApplyContext(
    store,
    proposal.kind === 'cron_edit' ? configuredHost(store, signal) : undefined,
  );
  const pause = pauseOver(store);
  if (pause && !isDraining(store, proposal)) throw refusal(`Nothing was filed, because ${describePause(pause)}`);
  if (store.configProblem) throw refusal(`Nothing was filed, because ${CONFIG_FILE} has a mistake.`);

  reconcile(context);
  settleTrust(store);
  // Or it could join a twin that has expired.
  closeLapsed(context, proposal);
  await decideAll(context, [{ ...read, proposal }], signal);
  writeJournal(store);
  if (actionById(store, proposal.id)) return findAction(store, proposal.id);
  const cause = context.faults[0] ?? (signal?.aborted ? 'the run was stopped' : 'another change to it is under way');
  throw refusal(`${headline(proposal)} was not filed: ${cause}`);
}

/** A run's id is no secret, so it vouches only for a process that is part of that run. */
function jobOfOurRun(store: Store, id: string | undefined, source: string): string | undefined {
  const run = openRuns(store).find((open) => (id === undefined ? open.job === source : open.run === id));
  return run && (run.wrapper.pid === process.pid || holdsUs(treeOfRun(store, run))) ? run.job : undefined;
}

/** Rolls back an applied action on a loop's word. Throws when it could not be done. */
export async function takeBack(store: Store, id: string, { why }: { why: string }): Promise<Action> {
  const decision = { by: 'loop', why: oneLine(store.redact(why)) } as const;
  return stepOn(store, id, true, (context, action) => reversal(context, action, 'rolled_back', decision));
}
