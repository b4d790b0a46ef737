// The agent loops of a workspace, and how each becomes a job like any other.

import path from 'node:path';
import { messageOf } from '../../base/errors.ts';
import { readText } from '../../base/files.ts';
import { isJobName, JOB_NAME_RULE } from '../../base/job-name.ts';
import { type DefinedJobs, isBuiltin } from '../../config/features.ts';
import { RUN_KEYS } from '../../config/keys/job.ts';
import { CONFIG_RELEASE, readCache, writeCache } from '../../config/load.ts';
import type { JobConfig } from '../../config/schema.ts';
import type { Workspace } from '../../config/workspace.ts';
import type { FrontMatter } from './config.ts';
import { LOOP_DEFAULTS } from './job.ts';
import type { LoopFile } from './loop-file.ts';
import { type AgentLoop, loopFile, loopNames } from './loops-folder.ts';
import { endedObjection } from './start-conditions.ts';

const LARGEST_FILE = 256 << 10;

type Declared = Pick<Workspace, 'home' | 'config' | 'features'>;

type AgentLoops = Record<string, AgentLoop>;

type Cached = { parser: string; loops: Record<string, LoopFile & { source: string }> };

/** Why a file in loops/ is not taken as a loop, if it is not. */
export function passedOver(workspace: Declared, name: string): string | undefined {
  const declared = workspace.config;
  if (!isJobName(name)) return `its name cannot name a job. Use ${JOB_NAME_RULE}`;
  if (isBuiltin(workspace, name)) return `${name} is a built-in loop`;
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
async function loadLoops(declared: Declared, remember: boolean): Promise<AgentLoops> {
  const { home } = declared;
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

const jobPart = (settings: FrontMatter): JobConfig =>
  Object.fromEntries(Object.entries(settings).filter(([key, value]) => key in RUN_KEYS && value !== undefined));

/** Each loop as a job. What `jobs.<name>` says comes before the loop's own front matter. */
export async function loopJobs(declared: Declared, remember: boolean): Promise<DefinedJobs> {
  const own = new Map(Object.entries(declared.config.jobs ?? {}));
  const defined: DefinedJobs = { jobs: {}, agents: {} };
  for (const [name, loop] of Object.entries(await loadLoops(declared, remember))) {
    // One with no schedule and no trigger waits for a person, so its silence means nothing.
    const watch = [own.get(name), loop.settings].some((each) => each?.schedule ?? each?.on);
    defined.jobs[name] = { ...LOOP_DEFAULTS, ...(watch ? {} : { watch }), ...jobPart(loop.settings), ...own.get(name) };
    defined.agents[name] = { loop, dailyUsd: loop.settings.dailyUsd, closed: endedObjection };
  }
  return defined;
}
