// The agent loops of a workspace, and how each becomes a job like any other.

import path from 'node:path';
import { messageOf } from '../../base/errors.ts';
import { readText } from '../../base/files.ts';
import { isJobName, JOB_NAME_RULE } from '../../base/job-name.ts';
import type { runKeys } from '../../config/keys/job.ts';
import { CONFIG_RELEASE, readCache, writeCache } from '../../config/load.ts';
import type { Config, JobConfig } from '../../config/schema.ts';
import { EXECUTIVE, isBuiltin } from '../../core/jobs/builtin-loops.ts';
import type { FrontMatter } from './config.ts';
import type { LoopFile } from './loop-file.ts';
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

function lastGoodIn(cacheFile: string): { parser?: string; loops: Map<string, Cached['loops'][string]> } {
  const { parser, loops } = (readCache(cacheFile) ?? {}) as Partial<Cached>;
  return { parser, loops: new Map(Object.entries(loops ?? {})) };
}

const broken = (before: LoopFile | undefined, error: unknown): AgentLoop => ({
  settings: before?.settings ?? {},
  prompt: '',
  problem: messageOf(error),
});

/** Like the config, each loop is kept parsed beside its text, which spares a start the YAML parser. */
export async function loadLoops(home: string, declared: Config, remember: boolean): Promise<AgentLoops> {
  const cacheFile = path.join(home, 'state', 'loops.cache');
  let names: string[];
  try {
    names = loopNames(home).filter((name) => !passedOver(declared, name));
  } catch (error) {
    // A folder that cannot be listed must not stop the other jobs. It is the problem of each loop that it last held.
    const known = [...lastGoodIn(cacheFile).loops].filter(([name]) => !passedOver(declared, name));
    return Object.fromEntries(known.map(([name, before]) => [name, broken(before, error)]));
  }
  if (names.length === 0) return {};
  const { parser, loops: lastGood } = lastGoodIn(cacheFile);
  const [loops, good]: [AgentLoops, Cached['loops']] = [{}, {}];
  for (const name of names) {
    const before = lastGood.get(name);
    try {
      const file = loopFile(home, name);
      const source = readText(file, LARGEST_FILE) ?? '';
      const isCurrent = before?.source === source && parser === CONFIG_RELEASE;
      const parsed = isCurrent ? before : { ...(await import('./loop-file.ts')).parseLoopFile(source, file), source };
      [loops[name], good[name]] = [{ settings: parsed.settings, prompt: parsed.prompt }, parsed];
    } catch (error) {
      loops[name] = broken(before, error);
      if (before) good[name] = before;
    }
  }
  if (remember && names.some((name) => good[name] !== lastGood.get(name))) {
    writeCache(cacheFile, { parser: CONFIG_RELEASE, loops: good });
  }
  return loops;
}

/** Named again here, since their schemas would bring zod into the gate. The type keeps the two lists alike. */
const RUN_KEYS: Record<keyof typeof runKeys, true> = {
  ...{ schedule: true, cwd: true, env: true, secrets: true, enabled: true, hours: true, intervalMinutes: true },
  ...{ maxDailyRuns: true, timeoutSeconds: true, maxOutputTokens: true, model: true, maxRunUsd: true },
  ...{ catchUp: true, lock: true, graceMinutes: true, watch: true },
};

const jobPart = (settings: FrontMatter): JobConfig =>
  Object.fromEntries(Object.entries(settings).filter(([key, value]) => key in RUN_KEYS && value !== undefined));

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
