import fs from 'node:fs';
import path from 'node:path';
import { clockAt, dayOf, type Span } from '../base/clock.ts';
import { messageOf, tryTo, usageError } from '../base/errors.ts';
import { readText, realPath, resolvePath, statOf } from '../base/files.ts';
import { memoized } from '../base/memo.ts';
import { type Env, readSecrets } from '../base/secrets/env-file.ts';
import { redactor } from '../base/secrets/redact.ts';
import { KEPT_FROM_JOBS, withoutBotTokens } from './alert-routes.ts';
import { type AgentJob, builtinLoop, type Features, type Fleet, type HasFeatures, matchedJob } from './features.ts';
import { LAST_GOOD_FILE, loadConfig } from './load.ts';
import { outsideMeter } from './meter-env.ts';
import type { Config, JobConfig } from './schema.ts';
import { secretValues } from './secrets.ts';

export const CONFIG_FILE = 'loopkeeper.yaml';

/** Unless the config names another. */
export const MEMORY_FOLDER = 'memory';

/** All that a command takes from the world around it. */
export type Context = { env: Env; cwd: string; now: () => number; warn: (message: string) => void; features: Features };

export type WorkspaceOptions = { home?: string; dryRun?: boolean; at?: string };

/** All that it takes to find a workspace's files. */
export type Home = { home: string };

export type Workspace = Context & {
  home: string;
  memory: string;
  /** Its `jobs` include those that features define. */
  config: Config;
  agents: Record<string, AgentJob>;
  /** Why the config on disk cannot be used. `config` is then the last good one. */
  configProblem: string | undefined;
  /** The text that `config` was read from, when that is the file on disk. */
  configSource?: string;
  dryRun: boolean;
  /** The time whatever `--at` says, for what really happens now, such as spending money. */
  realNow: () => number;
  redact: (text: string) => string;
  fleet?: Fleet;
};

export function findHome({ env, cwd }: Context, given?: string): string {
  if (given === '') throw usageError('--home needs a folder, and was given an empty word.');
  const here = fs.existsSync(path.join(cwd, CONFIG_FILE)) ? cwd : undefined;
  const home = resolvePath(given ?? (env.LOOPKEEPER_HOME || here) ?? '~/.loopkeeper', cwd, env);
  if (statOf(home)?.isDirectory() === false) {
    throw usageError(`${home} is a file. A workspace is the folder that holds ${CONFIG_FILE}.`);
  }
  return home;
}

const stateFolder = memoized((home) => path.join(home, 'state'));

/** Each of `parts` is a plain name or path. A start asks for a hundred of these, and `path.join` would take a millisecond. */
export const statePath = ({ home }: Home, ...parts: string[]): string => [stateFolder(home), ...parts].join('/');
export const configPath = ({ home }: Home): string => path.join(home, CONFIG_FILE);
export const secretsPath = ({ home }: Home): string => path.join(home, '.env');

type Settings = Pick<Workspace, 'config' | 'agents' | 'configProblem' | 'configSource'>;

async function readConfig(place: Home & HasFeatures, dryRun = false, warn?: Context['warn']): Promise<Settings> {
  const lastGood = statePath(place, LAST_GOOD_FILE);
  const { config, source, problem } = await loadConfig(configPath(place), lastGood, place.features, !dryRun, warn);
  const defined = await withDefinedJobs({ home: place.home, features: place.features, config }, !dryRun);
  return { ...defined, configSource: source, configProblem: problem };
}

async function withDefinedJobs(
  workspace: Pick<Workspace, 'home' | 'features' | 'config'>,
  remember: boolean,
): Promise<Pick<Workspace, 'config' | 'agents'>> {
  const { config, features } = workspace;
  const [jobs, agents]: [Record<string, JobConfig>, Workspace['agents']] = [{}, {}];
  for (const [job, own] of Object.entries(config.jobs ?? {})) {
    const defaults = builtinLoop(workspace, job)?.defaults;
    jobs[job] = defaults ? { ...defaults, ...own } : own;
  }
  for (const { load } of features.jobs) {
    const defined = await load?.(workspace, remember);
    Object.assign(jobs, defined?.jobs);
    Object.assign(agents, defined?.agents);
  }
  return { config: Object.keys(jobs).length > 0 ? { ...config, jobs } : config, agents };
}

export async function openWorkspace(context: Context, options: WorkspaceOptions = {}): Promise<Workspace> {
  const home = findHome(context, options.home);
  const found = await readConfig({ ...context, home }, options.dryRun, context.warn);
  if (found.configProblem) {
    context.warn(
      `${found.configProblem}\nUntil that is fixed, jobs run on the last good config and nothing is applied.`,
    );
  }
  const workspace = assemble(context, options, { home, ...found });
  for (const join of context.features.fleets) workspace.fleet ??= await join(workspace);
  return workspace;
}

/** Whether `config` is still what the file says. The operator may have edited it during a run or a host call. */
export function configIsCurrent(workspace: Workspace): boolean {
  return !workspace.configProblem && tryTo(() => readText(configPath(workspace)) === workspace.configSource) === true;
}

/** Reads the config again after a wait. If it has become unreadable with no good one on record, the old one stands. */
export async function refreshConfig(workspace: Workspace): Promise<void> {
  const found = await readConfig(workspace, workspace.dryRun).catch((error) => ({ configProblem: messageOf(error) }));
  Object.assign(workspace, found);
  // The job may now be given a secret that was added meanwhile.
  workspace.redact = lazyRedactor(workspace);
}

/** For the commands that must work even when there has never been a good config. */
export async function openWorkspaceRegardless(context: Context, options: WorkspaceOptions): Promise<Workspace> {
  const home = findHome(context, options.home);
  if (!fs.existsSync(home)) throw usageError(`There is no workspace at ${home}. "loopkeeper init" makes one.`);
  try {
    return await openWorkspace(context, options);
  } catch (error) {
    context.warn(messageOf(error));
    return assemble(context, options, { home, config: {}, agents: {}, configProblem: messageOf(error) });
  }
}

function assemble(context: Context, { at, dryRun = false }: WorkspaceOptions, found: Settings & Home): Workspace {
  return {
    ...context,
    ...found,
    env: withoutBotTokens(outsideMeter(context.env, found.home), found.config, secretsPath(found)),
    now: at === undefined ? context.now : clockAt(at, found.config.timezone),
    realNow: context.now,
    memory: resolvePath(found.config.memory ?? MEMORY_FOLDER, found.home, context.env),
    dryRun,
    redact: lazyRedactor({ ...context, ...found }),
  };
}

/** The env file is read only once there is something to redact. */
function lazyRedactor({ home, env, config, features }: Context & Home & Settings): Workspace['redact'] {
  let redact: Workspace['redact'] | undefined;
  return (text) => {
    redact ??= redactor(secretValues(env, secretsPath({ home }), config, features));
    return redact(text);
  };
}

/** The present day, in the workspace's time zone. */
export const thisDay = ({ now, config }: Workspace): Span => dayOf(now(), config.timezone);

/** What the config says about a job, or undefined for one that it does not declare. */
export function declaredJob(workspace: Pick<Workspace, 'config' | 'features'>, name: string): JobConfig | undefined {
  const { jobs } = workspace.config;
  return jobs && Object.hasOwn(jobs, name) ? jobs[name] : matchedJob(workspace, name);
}

/** Changes are decided against the operator's present wishes, so none is made while those cannot be read. */
export function requireGoodConfig({ configProblem }: Workspace): void {
  if (configProblem) throw usageError(`Nothing was changed, because ${CONFIG_FILE} has a mistake.`);
}

/** The values of the secrets that a job, or anything else but a notifier, names. */
export function namedSecrets(workspace: Workspace, names: readonly string[] = []): Env {
  const secrets = notifierSecrets(workspace, names);
  const allowed = names.length > 0 ? withoutBotTokens(secrets, workspace.config, secretsPath(workspace)) : {};
  const token = names.find((name) => !Object.hasOwn(allowed, name));
  if (token) throw usageError(`its secret ${token} ${KEPT_FROM_JOBS}`);
  return secrets;
}

/** From the env file, or else from the environment. */
export function notifierSecrets(workspace: Workspace, names: readonly string[] = []): Env {
  const available = names.length > 0 ? readSecrets(secretsPath(workspace), names) : {};
  return Object.fromEntries(
    names.map((name) => {
      const value = available[name] ?? workspace.env[name];
      if (value === undefined) throw usageError(`its secret ${name} is not in ${secretsPath(workspace)}`);
      return [name, value];
    }),
  );
}

/** Without one, alerts go to the watchdog's stderr, and reach the operator only if cron mails that. */
export const hasNotifier = ({ config: { notify } }: Workspace): boolean => Boolean(notify?.command ?? notify?.webhook);

/** Where a path leads that is written as in the config. */
export const locate = ({ home, env }: Workspace, written: string): string => realPath(resolvePath(written, home, env));
