// The wrapper's side of the meter. It only listens: the meter is a process of its own, started at the first connection.
// So a job that calls no model pays for none of it, and the meter can stay for what the job leaves running.

import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import type { AgentCli, Routing } from '../../adapters/agents/agent.ts';
import { AGENTS } from '../../adapters/agents/agents.ts';
import type { Outline } from '../../adapters/agents/command.ts';
import type { CallFailure } from '../../adapters/providers/failure.ts';
import type { QuotaWindow } from '../../adapters/providers/quota.ts';
import type { ToolCall } from '../../adapters/providers/tools.ts';
import { SECOND, within } from '../../base/clock.ts';
import { allows, ifPresent, replaceFile } from '../../base/files.ts';
import { ownProgram } from '../../base/own-program.ts';
import type { ProcessId } from '../../base/processes/processes.ts';
import { findProgram } from '../../base/processes/program.ts';
import type { Env } from '../../base/secrets/env-file.ts';
import { shellWord } from '../../base/text.ts';
import { marked } from '../../config/meter-env.ts';
import { type Home, statePath, type Workspace } from '../../config/workspace.ts';
import { grantsOfJob } from '../jobs/limits.ts';
import type { OpenRun } from '../runs/queries.ts';
import { type MeterRoute, routeToMeter } from './routing.ts';

/** After this, its open calls are left to be charged their holds. */
const PATIENCE_MS = 30 * SECOND;

export type Meter = {
  env: Env;
  /** What was changed in `env`. */
  routed: Env;
  agents: Map<AgentCli, Routing>;
  shims: readonly string[];
  /** Settles once the calls are on record. For when no process of the job's is left, and another may be started. */
  flush(): Promise<void>;
  /** The same for good, or once the meter has taken over for the `leftovers`. */
  close(leftovers: readonly ProcessId[]): Promise<void>;
};

export async function openMeter(
  workspace: Workspace,
  run: OpenRun,
  { env, cwd, outline }: { env: Env; cwd: string; outline: Outline },
  onMessage: (message: FromMeter) => void,
): Promise<Meter> {
  const server = net.createServer({ pauseOnConnect: true }).unref();
  await new Promise<void>((resolve, reject) => server.on('error', reject).listen(0, '127.0.0.1', resolve));
  const token = randomBytes(16).toString('hex');
  const base = `http://127.0.0.1:${(server.address() as net.AddressInfo).port}/${token}`;
  // A shim writes to the workspace, which a sandbox does not have.
  const shims = grantsOfJob(workspace, run.job) ? [] : shimFolders(workspace, env, cwd);
  const mark = { home: workspace.home, job: run.job, run: run.run, base, shims };

  const words = `${outline.text}\n${Object.keys(env).join(' ')}`;
  const mentioned = AGENTS.filter((agent) => outline.agents.includes(agent) || agent.mention.test(words));
  const routed = await routeToMeter(mark, { env, folders: outline.folders, script: outline.text }, mentioned);
  const setup: Setup = { home: workspace.home, cwd, env: workspace.env, run, token, routes: routed.routes };
  let meter: { child: ChildProcess; done: Promise<unknown> } | undefined;

  function start(): NonNullable<typeof meter> {
    const [node, launcher] = ownProgram('meter');
    // With none of the job's marks, so that it is not taken for one of the job's processes. The flag saves 30 MB on a long
    // reply, and costs the first call 25 ms, since V8 takes compiled code only under the flags that it was saved with.
    const child = spawn(node, ['--max-semi-space-size=4', launcher], {
      ...{ cwd: '/', env: { TZ: workspace.env.TZ }, detached: true },
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    const done = new Promise((resolve) => {
      child.on('message', (message: FromMeter) => (message.type === 'done' ? resolve(0) : onMessage(message)));
      child.on('error', resolve).on('disconnect', () => resolve(0));
    });
    child.send?.({ type: 'setup', setup } satisfies ToMeter);
    return { child, done };
  }

  function tell(message: ToMeter, handle?: net.Socket | net.Server): void {
    if (!meter?.child.connected) meter = start();
    meter.child.send(message, handle, (error) => error && handle instanceof net.Socket && handle.destroy());
  }

  server.on('connection', (socket) => {
    try {
      tell({ type: 'connection' }, socket);
    } catch (error) {
      socket.destroy();
      onMessage({ type: 'refused', reason: `the meter could not be started: ${(error as Error).message}` });
    }
  });

  async function release(): Promise<void> {
    if (meter) await within(PATIENCE_MS, meter.done);
    if (meter?.child.connected) meter.child.disconnect();
    meter?.child.unref();
    meter = undefined;
  }

  async function flush(): Promise<void> {
    if (meter?.child.connected) tell({ type: 'close' });
    await release();
  }

  return {
    env: marked(env, routed.env, mark),
    routed: routed.env,
    agents: routed.agents,
    shims: mark.shims,
    flush,
    async close(leftovers) {
      if (leftovers.length > 0) tell({ type: 'linger', leftovers }, server);
      await (leftovers.length > 0 ? release() : flush());
      server.close();
    },
  };
}

/** `cwd` is the job's, and `env` the wrapper's. */
export type Setup = { home: string; cwd: string; env: Env; run: OpenRun; token: string; routes: MeterRoute[] };

export type ToMeter =
  | { type: 'setup'; setup: Setup }
  /** Comes with a socket. */
  | { type: 'connection' }
  | { type: 'close' }
  /** Comes with the listening socket, which is the meter's own from then on, for as long as these live. */
  | { type: 'linger'; leftovers: readonly ProcessId[] };

/** How a call has ended. One on which the job hung up has neither `failure` nor `answered`. `key` names its account. */
export type CallSeen = {
  failure?: CallFailure;
  answered: boolean;
  key?: string;
  hasTools: boolean;
  tools: ToolCall[];
  windows: QuotaWindow[];
};

export type FromMeter =
  /** The run is not ok, for this reason. */
  | { type: 'capped' | 'refused'; reason: string }
  /** It has been refused, and keeps trying. */
  | { type: 'stop'; reason: string }
  | { type: 'truncated' }
  /** It is keeping a call waiting for money that others hold. */
  | { type: 'waited' }
  /** Bytes have passed. */
  | { type: 'traffic' }
  /** A call that offers tools is about to be sent. `repetition` says how its conversation ends in one. */
  | { type: 'request'; hasSteps: boolean; repetition?: string }
  | ({ type: 'call' } & CallSeen)
  | { type: 'warning'; message: string }
  /** The wrapper may go. */
  | { type: 'done' };

// A script may give an agent other settings than its job has. A shim on the PATH routes it as it is really started.

/** It ends in `exec`, so that the agent has the pid, the signals and the streams that it would have had. */
function shimText(program: string, folder: string): string {
  const internal = ownProgram('shim').map(shellWord).join(' ');
  return `#!/bin/sh
# Written by loopkeeper, to send the calls of ${program} through the meter of the job that starts it.
_shim=:${shellWord(folder)}: _path=:$PATH:
while [ "\${_path#*"$_shim"}" != "$_path" ]; do _path=\${_path%%"$_shim"*}:\${_path#*"$_shim"}; done
_path=\${_path#:}
PATH=\${_path%:}
eval "$(NODE_OPTIONS= ${internal} ${program} "$@" </dev/null)"
exec ${program} "$@"
`;
}

/** Gives a folder with a shim for each agent that is on the PATH. An agent that is not there must not seem to be. */
function shimFolders(workspace: Home, env: Env, cwd: string): string[] {
  const installed = AGENTS.filter(({ program }) => findProgram(program, env.PATH, cwd));
  return installed.flatMap(({ program }) => {
    const folder = statePath(workspace, 'agents', 'bin', program);
    const file = path.join(folder, program);
    if (folder.includes(':')) return [];
    try {
      const text = shimText(program, folder);
      if (ifPresent(() => fs.readFileSync(file, 'utf8')) !== text) {
        fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
        replaceFile(file, text, { mode: 0o700 });
      }
      return allows(file, fs.constants.X_OK) ? folder : [];
    } catch {
      // The job's environment still routes it, as far as that can.
      return [];
    }
  });
}
