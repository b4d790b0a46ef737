// What the operator hears of a run: its report as a letter, its question, and the actions that wait.

import { stateName } from '../../../base/format.ts';
import { hasNotifier } from '../../../config/workspace.ts';
import type { ActionStore } from '../../../core/actions/kinds/kinds.ts';
import { stateText } from '../../../core/actions/ledger.ts';
import { actionsOfRun } from '../../../core/actions/queries.ts';
import { headline } from '../../../core/actions/wording.ts';
import { announce } from '../../../core/alerts/news.ts';
import { tell, wasTold } from '../../../core/alerts/tell.ts';
import { shortId } from '../../../core/runs/queries.ts';
import { type LoopRun, linesOfRun, loopRuns } from '../queries.ts';
import { endOf, endText } from '../start-conditions.ts';
import { stateOfRun } from '../verdict.ts';

const EXCERPT_CHARS = 2500;

function letterOf(store: ActionStore, run: LoopRun, ending: string | undefined): string {
  const body = linesOfRun(store, run.run).find((line) => line.type === 'loop.reported')?.content ?? '';
  const excerpt = body.length > EXCERPT_CHARS ? `${body.slice(0, EXCERPT_CHARS).toWellFormed()}…` : body;
  const actions = actionsOfRun(store, run.run).map(
    (action) => `${action.id} ${headline(store, action)}: ${stateText(action.state)}`,
  );
  return [
    `${run.job}: ${stateName(stateOfRun(store, run))}. ${run.conclusion?.grade?.reason ?? ''}`.trim(),
    ending && `The loop has ended: ${ending}.`,
    actions.join('\n'),
    excerpt.replace(/^(?=.)/gm, '> '),
    [run.conclusion?.report, `loopkeeper runs show ${shortId(run.run)}`].filter(Boolean).join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** With no notifier, the report is its file, and the watchdog passes on what waits. */
export async function projectRun(store: ActionStore, job: string, sendsReports: boolean): Promise<void> {
  if (!hasNotifier(store)) return;
  const end = endOf(store, job);
  const [latest, before] = loopRuns(store, job, 2);
  // The run before may have been killed between its record and its letter.
  const isOwed =
    before?.conclusion?.report && before.status === 'orphaned' && !(await wasTold(store, 'report', before.run));
  for (const run of [isOwed && before, latest]) {
    const ending = run === latest && end ? endText(store, job, end) : undefined;
    if (!run || !((sendsReports && run.conclusion?.report) || ending)) continue;
    await tell(store, { kind: 'report', subject: run.run, name: job, message: letterOf(store, run, ending) });
  }
  await announce(store);
}
