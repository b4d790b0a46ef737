import { spawn } from 'node:child_process';
import { ownProgram } from '../store/own-program.ts';
import { hasNotifier, type Workspace } from '../store/workspace.ts';

/** Has alerts sent now and not at the watchdog's next tick, by a process of their own, so that no job waits on it. */
export function nudgeAlerts(workspace: Workspace): void {
  if (!hasNotifier(workspace) || workspace.dryRun) return;
  const [node, launcher] = ownProgram('loopkeeper');
  const env = { ...workspace.env, LOOPKEEPER_RUN_ID: undefined };
  spawn(node, [launcher, 'alerts', 'send', '--home', workspace.home], { env, detached: true, stdio: 'ignore' })
    .on('error', () => {})
    .unref();
}
