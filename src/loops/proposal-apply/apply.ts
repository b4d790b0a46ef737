import { readInbox } from '../../actions/inbox.ts';
import { decideAll } from '../../actions/intake.ts';
import { writeJournal } from '../../actions/journal.ts';
import { reconcile, withReceipts } from '../../actions/lifecycle.ts';
import { announce } from '../../actions/news.ts';
import { closeLapsed } from '../../actions/pending.ts';
import { judgeEdits } from '../../actions/probation.ts';
import { setScene } from '../../actions/scene.ts';
import { settleTrust } from '../../actions/trust/settle.ts';
import { configuredHost } from '../../adapters/configured-host.ts';

import { asRun, type Work } from '../../runs/builtin.ts';
import type { Skip } from '../../runs/gate-rules.ts';
import type { Line } from '../../store/ledger.ts';
import { actionsIn } from '../../store/ledgers/action-queries.ts';
import type { ActionEvent } from '../../store/ledgers/actions.ts';
import type { Store } from '../../store/store.ts';
import { hasNotifier, requireGoodConfig } from '../../store/workspace.ts';
import { prune } from './prune.ts';

export type Applied = Work & {
  /** Every ledger line that this run added. */
  events: Line<ActionEvent>[];
  /** Broken blocks. */
  problems: string[];
  /** How many actions wait for the operator, from this run or any before. */
  waiting: number;
  /** How many proposals could not be decided, and stay open. */
  open: number;
};

export async function proposalApply(base: Store): Promise<Applied | Skip> {
  const { store, events } = withReceipts(base);
  requireGoodConfig(store);
  const result = await asRun(store, 'proposal-apply', async (signal) => {
    const scene = await setScene(store, configuredHost(store, signal));
    reconcile(scene);
    // Before new proposals, so that a hanging job is found out ahead of its next raise.
    await judgeEdits(scene);
    closeLapsed(scene);
    settleTrust(store);
    const { undecided, problems } = readInbox(store);
    await decideAll(scene, undecided, signal);
    writeJournal(store);
    prune(store);

    return {
      events,
      problems,
      waiting: actionsIn(store, 'pending').length,
      open: readInbox(store).undecided.length,
      faults: scene.faults,
      idle: events.length === 0,
    };
  });
  if (events.length > 0 && hasNotifier(store) && !store.dryRun) await announce(store);
  return result;
}
