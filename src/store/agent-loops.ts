// The agent loops of a workspace, and how each becomes a job like any other.

import path from 'node:path';
import { EXECUTIVE, isBuiltin } from './builtin-loops.ts';
import type { FrontMatter } from './config/keys/agent.ts';
import { CONFIG_RELEASE, readCache, writeCache } from './config/load.ts';
import type { LoopFile } from './config/loop-file.ts';
import type { Config, JobConfig } from './config/schema.ts';
import { messageOf } from './errors.ts';
import { readText } from './files.ts';
import { isJobName, JOB_NAME_RULE } from './job-name.ts';
import { loopFile, loopNames } from './loops-folder.ts';

const LARGEST_FILE = 256 << 10;

/** With a `problem`, the rest is what the file last said when it had none, so that it stays scheduled and watched. */
export type AgentLoop = LoopFile & { problem?: string };

export type AgentLoops = Record<string, AgentLoop>;

type Cached = { parser: string; loops: Record<string, LoopFile & { source: string }> };

const LOOP_DEFAULTS: JobConfig = { timeoutSeconds: 900, maxOutputTokens: 8192 };

export const EXECUTIVE_DEFAULTS: JobConfig = {
  ...LOOP_DEFAULTS,
  enabled: false,
  hours: { from: 5 * 60, to: 22 * 60 },
  intervalMinutes: 90,
  maxDailyRuns: 20,
  timeoutSeconds: 2100,
};

/** Why a file in loops/ is not taken as a loop, if it is not. */
export function passedOver(declared: Config, name: string): string | undefined {
  if (!isJobName(name)) return `its name cannot name a job. Use ${JOB_NAME_RULE}`;
  if (isBuiltin(name)) return `${name} is a built-in loop`;
  const hasCommand = declared.jobs && Object.hasOwn(declared.jobs, name) && declared.jobs[name]?.command;
  return hasCommand ? `jobs.${name} has a command of its own` : undefined;
}

/** Like the config, each loop is kept parsed beside its text, which spares a start the YAML parser. */
export async function loadLoops(home: string, declared: Config, remember: boolean): Promise<AgentLoops> {
  const names = loopNames(home).filter((name) => !passedOver(declared, name));
  if (names.length === 0) return {};
  const cacheFile = path.join(home, 'state', 'loops.cache');
  const cached = readCache(cacheFile) as Partial<Cached> | undefined;
  const lastGood = new Map(Object.entries(cached?.loops ?? {}));
  const [loops, good]: [AgentLoops, Cached['loops']] = [{}, {}];
  for (const name of names) {
    const before = lastGood.get(name);
    try {
      const file = loopFile(home, name);
      const source = readText(file, LARGEST_FILE) ?? '';
      const isCurrent = before?.source === source && cached?.parser === CONFIG_RELEASE;
      const parsed = isCurrent
        ? before
        : { ...(await import('./config/loop-file.ts')).parseLoopFile(source, file), source };
      [loops[name], good[name]] = [{ settings: parsed.settings, prompt: parsed.prompt }, parsed];
    } catch (error) {
      loops[name] = { settings: before?.settings ?? {}, prompt: '', problem: messageOf(error) };
      if (before) good[name] = before;
    }
  }
  if (remember && names.some((name) => good[name] !== lastGood.get(name))) {
    writeCache(cacheFile, { parser: CONFIG_RELEASE, loops: good });
  }
  return loops;
}

function jobPart(settings: FrontMatter): JobConfig {
  const { schedule, cwd, env, secrets, enabled, hours, intervalMinutes, maxDailyRuns, timeoutSeconds } = settings;
  const { maxOutputTokens, model, maxRunUsd, catchUp, lock, graceMinutes, watch } = settings;
  const all = {
    ...{ schedule, cwd, env, secrets, enabled, hours, intervalMinutes, maxDailyRuns, timeoutSeconds },
    ...{ maxOutputTokens, model, maxRunUsd, catchUp, lock, graceMinutes, watch },
  };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
}

/** The config with each loop as a job. What `jobs.<name>` says comes before the loop's own front matter. */
export function withLoopJobs(declared: Config, loops: AgentLoops): Config {
  const own = new Map(Object.entries(declared.jobs ?? {}));
  const added = Object.entries(loops).map(([name, { settings }]) => {
    // One with no schedule waits for events or for a person, so its silence means nothing.
    const watch = (own.get(name)?.schedule ?? settings.schedule) !== undefined;
    return [name, { ...LOOP_DEFAULTS, ...(watch ? {} : { watch }), ...jobPart(settings), ...own.get(name) }];
  });
  if (own.has(EXECUTIVE)) added.push([EXECUTIVE, { ...EXECUTIVE_DEFAULTS, ...own.get(EXECUTIVE) }]);
  return added.length === 0 ? declared : { ...declared, jobs: { ...declared.jobs, ...Object.fromEntries(added) } };
}

type HasLoops = { loops: AgentLoops; config: Config };

export const agentLoop = ({ loops }: HasLoops, name: string): AgentLoop | undefined =>
  Object.hasOwn(loops, name) ? loops[name] : undefined;

/** Whether a job is run by a model with tools. A job of the operator's own that is called exec-loop stays theirs. */
export const isAgent = (workspace: HasLoops, job: string): boolean =>
  job === EXECUTIVE ? !workspace.config.jobs?.[job]?.command : agentLoop(workspace, job) !== undefined;
