// A command's spending from its start to its end: the calls that pass the meter, and what it reports besides.
import type { AgentCli } from '../../adapters/agents/agent.ts';
import { AGENTS } from '../../adapters/agents/agents.ts';
import { type Outline, outlineOf } from '../../adapters/agents/command.ts';
import { type OutputReader, outputReader } from '../../adapters/agents/output.ts';
import { unseenIn } from '../../adapters/agents/sdks.ts';
import { messageOf } from '../../base/errors.ts';
import { resolvePath } from '../../base/files.ts';
import type { ProcessId } from '../../base/processes/processes.ts';
import type { Env } from '../../base/secrets/env-file.ts';
import type { Command } from '../../config/schema.ts';
import { declaredJob } from '../../config/workspace.ts';
import { type FromMeter, type Meter, openMeter } from '../meter/front.ts';
import { evenWithout } from '../runs/aside.ts';
import type { OpenRun } from '../runs/queries.ts';
import type { StopWatch } from '../runs/stop.ts';
import type { Store } from '../workspace/store.ts';
import type { Account } from './billing.ts';
import { type AgentLaunch, noteLaunches } from './launches.ts';
import { believed, cappedWithin, overspending, recordCapped, usageReader, watchSpending } from './reported.ts';

/** `capped` and `refused` fail the run. `truncated` when the meter saw a reply end at maxOutputTokens, and `waited` when it kept a call waiting for other holds. */
export type Spent = {
  account: Account;
  agents: AgentCli[];
  capped?: string;
  refused?: string;
  truncated?: true;
  waited?: true;
};

export type Spending = {
  /** The job's environment, with its way to the meter. */
  env: Env;
  /** Is to be given all of its output. */
  reader: OutputReader;
  /** `lingering` are the processes that it has left running, for which the meter stays. */
  end(lingering: readonly ProcessId[]): Promise<Spent>;
};

export async function followSpending(
  store: Store,
  run: OpenRun,
  { command, cwd, env }: { command: Command; cwd: string; env: Env },
  watch: StopWatch,
): Promise<Spending> {
  const outline = outlineOf(command, cwd, env);
  const heard: Pick<Spent, 'capped' | 'refused' | 'truncated' | 'waited'> = {};

  function onMessage(message: FromMeter): void {
    if (message.type === 'stop') watch.overspent(message.reason);
    else if (message.type === 'warning') store.warn(`${run.job}: ${message.message}`);
    else if (message.type === 'truncated' || message.type === 'waited') heard[message.type] = true;
    else if (message.type !== 'done') heard[message.type] ??= message.reason;
  }

  const unmetered = (error: unknown): undefined =>
    void store.warn(`${run.job} runs without the meter, which could not be opened: ${messageOf(error)}`);
  const meter = run.metered && (await openMeter(store, run, { env, cwd, outline }, onMessage).catch(unmetered));
  noteLaunches(store, run.run, expectedIn(outline, meter));

  const { usageFile } = declaredJob(store, run.job) ?? {};
  const written = usageReader(store, run, usageFile && resolvePath(usageFile, cwd, store.env));
  const reader = outputReader(store.realNow);
  const soFar = (from = store): Account => ({
    printed: believed(from, run, outline, reader.reports()),
    written: written(),
  });
  const stopWatching = watchSpending(store, run, soFar, watch.overspent);

  return {
    env: meter?.env ?? env,
    reader,
    async end(lingering) {
      stopWatching();
      await meter?.close(lingering);
      const account = {
        ...evenWithout(store, soFar),
        reachedMeter: Boolean(meter && (heard.capped ?? heard.refused ?? lingering[0])),
      };
      if (heard.truncated)
        store.warn(`${run.job}: a reply was cut at its maxOutputTokens, ${run.limits.maxOutputTokens}.`);
      const { problem } = account.written;
      if (problem) store.warn(`${run.job}: ${problem}. That is not counted.`);
      // What is paid for is not thrown away over a limit that other jobs have used up. Its own cap is its own fault.
      const capped = evenWithout(store, (from) => {
        const { reason, isOwn } = overspending(from, run, account);
        if (reason) recordCapped(from, run, reason);
        return isOwn ? reason : cappedWithin(from, run);
      });
      return { account, agents: outline.agents, ...heard, capped: heard.capped ?? capped };
    },
  };
}

// What a job's command and scripts show that it will call, and how well the meter is placed to see each.

/** With any of these, an agent may start without passing its shim. */
const DETOURS = new RegExp(
  String.raw`\b(?:docker|podman|ssh|sudo|su|npx|bunx|pnpm|env -i)\b.*(?:${AGENTS.map(({ program }) => program).join('|')})|\bPATH=`,
);

function modelIn(text: string, { program }: AgentCli): string | undefined {
  return new RegExp(String.raw`\b${program}\b.* (?:-m|--model)[ =]["']?(\w[\w./:-]*)`).exec(text)?.[1];
}

function expectedIn({ agents, text, onlyCopies, folders }: Outline, meter: Meter | undefined): AgentLaunch[] {
  const launches = agents.map((agent): AgentLaunch => {
    const routing = meter?.agents.get(agent);
    const hasShim = meter?.shims.some((folder) => folder.endsWith(`/${agent.program}`));
    const shimmed = hasShim && !DETOURS.test(text) && !text.includes(`/${agent.program}`);
    const model = modelIn(text, agent) ?? routing?.model;
    return { ...routing, name: agent.name, model, shimmed: shimmed || undefined };
  });
  // A shim routes its agent with whatever address the script has set by then.
  const isForAgents = launches.length > 0 && launches.every(({ shimmed }) => shimmed);
  const others = onlyCopies ? [] : unseenIn(text, folders, meter?.routed);
  return [...launches, ...others.filter(({ doubt }) => !(doubt && isForAgents))];
}
