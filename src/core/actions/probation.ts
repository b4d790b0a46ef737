import { deletedJob } from '../jobs/roster.ts';
import type { Store } from '../workspace/store.ts';
import { type ApplyContext, openApplyContext } from './apply-context.ts';
import { writeJournal } from './journal.ts';
import { withActions } from './kinds/kinds.ts';
import { jobOf, type LimitEdit, pastOf } from './kinds/limit-edit.ts';
import { type ActionEvent, type Proposal, subjectOf } from './ledger.ts';
import { enact, isBusy, withReceipts } from './lifecycle.ts';
import { nextVerdict } from './probation-rules.ts';
import { actionsIn, IN_FORCE } from './queries.ts';

/** Keeps, rolls back or lets go of each edit in force, as its job's runs warrant. `only` names one of our jobs. */
export async function judgeEdits(context: ApplyContext, only?: string): Promise<void> {
  const { store } = context;
  const subjects = new Map<string, Proposal<LimitEdit>>();
  for (const action of actionsIn(store, ...IN_FORCE)) {
    if (action.kind !== 'cron_edit' || (only !== undefined && (action.host || action.target !== only))) continue;
    subjects.set(subjectOf(action), action);
  }

  for (const edit of subjects.values()) {
    const faults = context.faults.length;
    for (let more = true; more && context.faults.length === faults; ) {
      await enact(context, () => {
        more = false;
        if ((edit.host && !context.hostJobs) || isBusy(context, edit)) return undefined;
        const job = jobOf(context, edit) ?? deletedJob({ ...edit, job: edit.target });
        const verdict = nextVerdict(pastOf(store, job, edit.field), store.now());
        // A dry run leaves a host's value as it was, and the next verdict would take that for the operator's doing.
        more = verdict !== undefined && !(store.dryRun && edit.host && verdict.to === 'rolled_back');
        return verdict;
      });
    }
  }
}

/** Judges the edits of one of our jobs straight after its run, and gives those that it rolled back. */
export async function judgeAtOnce(base: Store, job: string): Promise<ActionEvent[]> {
  const { store, events } = withReceipts(await withActions(base));
  await judgeEdits(await openApplyContext(store, undefined), job);
  if (events.length > 0) writeJournal(store);
  return events.filter(({ type }) => type === 'action.rolled_back');
}
