import { deletedJob } from '../jobs/roster.ts';
import type { Store } from '../workspace/store.ts';
import { type Scene, setScene } from './apply-context.ts';
import { writeJournal } from './journal.ts';
import { jobOf, pastOf } from './kinds/limit-edit.ts';
import { type ActionEvent, type LimitEdit, type Proposal, subjectOf } from './ledger.ts';
import { enact, isBusy, withReceipts } from './lifecycle.ts';
import { nextVerdict } from './probation-rules.ts';
import { actionsIn, IN_FORCE } from './queries.ts';

/** Keeps, rolls back or lets go of each edit in force, as its job's runs warrant. `only` names one of our jobs. */
export async function judgeEdits(scene: Scene, only?: string): Promise<void> {
  const { store } = scene;
  const subjects = new Map<string, Proposal<LimitEdit>>();
  for (const action of actionsIn(store, ...IN_FORCE)) {
    if (action.kind !== 'cron_edit' || (only !== undefined && (action.host || action.target !== only))) continue;
    subjects.set(subjectOf(action), action);
  }

  for (const edit of subjects.values()) {
    const faults = scene.faults.length;
    for (let more = true; more && scene.faults.length === faults; ) {
      await enact(scene, () => {
        more = false;
        if ((edit.host && !scene.hostJobs) || isBusy(scene, edit)) return undefined;
        const job = jobOf(scene, edit) ?? deletedJob({ ...edit, job: edit.target });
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
  const { store, events } = withReceipts(base);
  await judgeEdits(await setScene(store, undefined), job);
  if (events.length > 0) writeJournal(store);
  return events.filter(({ type }) => type === 'action.rolled_back');
}
