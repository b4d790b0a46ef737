import { configuredHost } from '../../adapters/hosts/hosts.ts';
import { hasNotifier, requireGoodConfig } from '../../config/workspace.ts';
import { openApplyContext } from '../../core/actions/apply-context.ts';
import { readInbox } from '../../core/actions/inbox.ts';
import { decideAll } from '../../core/actions/intake.ts';
import { writeJournal } from '../../core/actions/journal.ts';
import type { ActionEvent } from '../../core/actions/ledger.ts';
import { reconcile, withReceipts } from '../../core/actions/lifecycle.ts';
import { closeLapsed } from '../../core/actions/pending.ts';
import { judgeEdits } from '../../core/actions/probation.ts';
import { actionsIn } from '../../core/actions/queries.ts';
import { announce } from '../../core/alerts/news.ts';
import type { Skip } from '../../core/jobs/gate-rules.ts';
import type { Store } from '../../core/workspace/store.ts';
import { asRun, type Work } from '../../kit/loop.ts';
import type { Line } from '../../ledger/lines.ts';
import { settleTrust } from '../trust/settle.ts';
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
    const context = await openApplyContext(store, configuredHost(store, signal));
    reconcile(context);
    // Before new proposals, so that a hanging job is found out ahead of its next raise.
    await judgeEdits(context);
    closeLapsed(context);
    settleTrust(store);
    const { undecided, problems } = readInbox(store);
    await decideAll(context, undecided, signal);
    writeJournal(store);
    prune(store);

    return {
      events,
      problems,
      waiting: actionsIn(store, 'pending').length,
      open: readInbox(store).undecided.length,
      faults: context.faults,
      idle: events.length === 0,
    };
  });
  if (events.length > 0 && hasNotifier(store) && !store.dryRun) await announce(store);
  return result;
}
