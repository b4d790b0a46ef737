// `loopkeeper loops`: making, listing and resuming the loops in loops/.

import fs from 'node:fs';
import { iso } from '../../base/clock.ts';
import { refusal, usageError } from '../../base/errors.ts';
import { checkJobName } from '../../base/job-name.ts';
import { packagedFile } from '../../base/own-program.ts';
import { makeFolder, OWNER_ONLY, shareLikeFolder } from '../../base/permissions.ts';
import { didYouMean } from '../../base/suggest.ts';
import { isEnabled } from '../../config/features.ts';
import { listensTo, SOURCES } from '../../config/keys/triggers.ts';
import { declaredJob, type Workspace } from '../../config/workspace.ts';
import { requireOperator } from '../../core/actions/require-operator.ts';
import { resume } from '../../core/jobs/pause.ts';
import { runLedger } from '../../core/runs/ledger.ts';
import { pauseOver } from '../../core/workspace/kill-switch.ts';
import type { Store } from '../../core/workspace/store.ts';
import { requireAgent } from './find.ts';
import { passedOver } from './jobs.ts';
import { type End, loopLedger } from './ledger.ts';
import { agentLoop, loopFile, loopNames, loopsFolder } from './loops-folder.ts';
import { attemptsOf, loopRunCount, loopRuns } from './queries.ts';
import { endOf } from './start-conditions.ts';
import { type RunState, stateOfRun } from './verdict.ts';

export const EXAMPLES = ['log-triage', 'dependency-review', 'diagnose-failure', 'job-health'];

export type LoopStatus = {
  name: string;
  state: 'active' | 'paused' | 'disabled' | 'broken' | End;
  goal: string | null;
  schedule: string | null;
  /** What else starts it. */
  on: string[];
  /** Null for a standing loop. */
  attempts: { used: number; allowed: number } | null;
  runs: number;
  last: { run: string; at: string; outcome: RunState } | null;
  problem: string | null;
};

export function loopStatuses(store: Store): LoopStatus[] {
  return loopNames(store.home).map((name): LoopStatus => {
    const loop = agentLoop(store, name);
    const unused = `${loopFile(store.home, name)} is not used, because ${passedOver(store, name)}.`;
    const { settings = {}, problem = unused } = loop ?? {};
    const isSound = Boolean(loop?.prompt);
    const job = declaredJob(store, name);
    const [last] = loopRuns(store, name, 1);
    const allowed = settings.attempts;
    const whenRunnable = pauseOver(store, name) ? 'paused' : !isEnabled(job) ? 'disabled' : 'active';
    return {
      name,
      state: isSound ? (endOf(store, name) ?? whenRunnable) : 'broken',
      goal: settings.goal ?? settings.issue ?? null,
      schedule: job?.schedule ?? null,
      on: SOURCES.filter((source) => listensTo(job?.on, source)),
      attempts: allowed ? { used: attemptsOf(store, name, allowed).length, allowed } : null,
      runs: loopRunCount(store, name),
      last: last ? { run: last.run, at: iso(last.at), outcome: stateOfRun(store, last) } : null,
      problem: isSound ? null : problem,
    };
  });
}

/** Writes a loop from an example: the one that is named, or else its namesake, or else a blank one. */
export function newLoop(workspace: Workspace, name: string, example?: string): { file: string; example: string } {
  const obstacle = passedOver(workspace, checkJobName(name));
  if (obstacle) throw usageError(`A loop cannot be called that: ${obstacle}.`);
  if (example !== undefined && !EXAMPLES.includes(example)) {
    throw usageError(
      `There is no such example.${didYouMean(example, EXAMPLES) || ` There are ${EXAMPLES.join(', ')}.`}`,
    );
  }
  const [file, from] = [loopFile(workspace.home, name), example ?? (EXAMPLES.includes(name) ? name : 'blank')];
  if (fs.existsSync(file)) throw refusal(`${file} exists already.`);
  if (!workspace.dryRun) {
    makeFolder(loopsFolder(workspace.home));
    const text = fs.readFileSync(packagedFile('examples', 'loops', `${from}.md`));
    fs.writeFileSync(file, text, { flag: 'wx', mode: OWNER_ONLY });
    shareLikeFolder(file);
  }
  return { file, example: from };
}

/** Lifts a loop's pause, and starts one that has ended afresh, with all its attempts. */
export async function resumeLoop(store: Store, name: string): Promise<{ wasPaused: boolean; reopened: End | null }> {
  requireOperator(store);
  const job = requireAgent(store, name);
  const reopened = store.transact(() => {
    const end = endOf(store, job);
    if (!end) return null;
    store.append(loopLedger, { type: 'loop.reopened', job });
    // The watchdog expects runs again from this line on.
    store.append(runLedger, { type: 'pause.lifted', job });
    return end;
  });
  return { wasPaused: (await resume(store, job)) !== undefined, reopened };
}
