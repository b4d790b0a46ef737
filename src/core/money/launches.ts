// The agents that a run was expected to start or did start, and whether the meter could see each.
import fs from 'node:fs';
import type { Routing } from '../../adapters/agents/agent.ts';
import type { Unseen } from '../../adapters/agents/sdks.ts';
import { tryTo } from '../../base/errors.ts';
import { allows, ifPresent } from '../../base/files.ts';
import { isRecord, jsonLines } from '../../base/text.ts';
import type { Home } from '../../config/workspace.ts';
import { launchesPath } from '../runs/run-files.ts';

/** `name` may also be an SDK's, a variable's or a provider's address. */
export type AgentLaunch = Unseen &
  Pick<Routing, 'model' | 'billing'> & {
    /** Without this, it is only named in the job's command or scripts. */
    started?: true;
    /** It was started with a flag that has it print its usage. */
    reports?: true;
    /** It cannot start without its shim's saying so. */
    shimmed?: true;
  };

/** A routing also has the agent's environment and arguments, which must not be stored. */
const KEPT: (keyof AgentLaunch)[] = ['name', 'bypass', 'doubt', 'model', 'billing', 'started', 'reports', 'shimmed'];

/** Kept in a file, since a shim adds to it, and since the run may be closed by another process than its wrapper. */
export function noteLaunches(workspace: Home, run: string, launches: readonly AgentLaunch[]): void {
  if (launches.length === 0) return;
  const text = launches.map((launch) => `${JSON.stringify(launch, KEPT)}\n`).join('');
  // A full disk is no reason to stop the agent here. The meter refuses the calls that it cannot record.
  tryTo(() => fs.appendFileSync(launchesPath(workspace, { run }), text, { mode: 0o600 }));
}

/** What is known of an agent from its start replaces what was expected of it. */
export function launchesOf(workspace: Home, run: string): AgentLaunch[] {
  const file = launchesPath(workspace, { run });
  const text = (allows(file, fs.constants.R_OK) && ifPresent(() => fs.readFileSync(file, 'utf8'))) || '';
  const all = jsonLines(text).flatMap(({ value }) => (isRecord(value) ? (value as AgentLaunch) : []));
  const started = new Set(all.flatMap(({ name, started }) => (started ? name : [])));
  return all.filter((launch) => launch.started || !started.has(launch.name));
}
