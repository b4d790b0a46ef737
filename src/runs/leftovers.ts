// What a job leaves running goes on, as it would under cron. A process of ours stays to hold it to the job's time limit
// and the kill switch.
import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../store/clock.ts';
import { runLedger } from '../store/ledgers/runs.ts';
import { nudgeAlerts } from '../store/nudge.ts';
import { ownProgram } from '../store/own-program.ts';
import { openStore } from '../store/store.ts';
import type { Workspace } from '../store/workspace.ts';
import { graceFor } from './limits.ts';
import { endTree, RUN_VARIABLE, type TreeRoot, treeOf } from './process-tree.ts';
import { isAlive } from './processes.ts';
import { watchForStop } from './stop.ts';

/** `usedMs` is how much of its time limit the run has had. */
export type Leftovers = { home: string; job: string; root: TreeRoot; timeoutSeconds: number | null; usedMs: number };

export function startKeeper(workspace: Workspace, leftovers: Leftovers): void {
  const [node, launcher] = ownProgram('keeper');
  // Without the mark of a run that wraps this one, whose end would take it along.
  const env = { ...workspace.env, [RUN_VARIABLE]: undefined };
  spawn(node, [launcher, JSON.stringify(leftovers)], { cwd: '/', env, detached: true, stdio: 'ignore' })
    .on('error', ({ message }) => workspace.warn(`${leftovers.job}: nothing watches what it left running: ${message}`))
    .unref();
}

/** Comes back when they have all ended, by themselves or not. */
export async function keepLeftovers(
  workspace: Workspace,
  { job, root, timeoutSeconds, usedMs }: Leftovers,
): Promise<void> {
  const tree = treeOf(root);
  const watch = watchForStop(workspace, { job, limits: { timeoutSeconds, maxOutputTokens: null } }, usedMs);
  // Listing every process is for when one of those that are known has gone.
  for (let members = tree(); members.length > 0; members = members.every(isAlive) ? members : tree()) {
    const stop = await Promise.race([watch.stopped, sleep(SECOND)]);
    if (!stop) continue;
    // Whoever ends this process has not asked for the job's to be ended.
    if (stop.signalled || tree().length === 0) return;
    await endTree(tree, graceFor(workspace, job));
    const store = await openStore(workspace);
    store.append(runLedger, { type: 'leftovers.ended', job, run: root.run, status: stop.status, reason: stop.error });
    return nudgeAlerts(store);
  }
}
