// What the features have declared, gathered by kind. The core reads this, and so needs to know none of them by name.
import type { Config, ConfigSchema, JobConfig } from './schema.ts';

/** Loads code when it is first needed, so that a command pays only for what it uses. */
export type Lazy<T> = () => Promise<T>;

export const loadAll = <T>(loaders: readonly Lazy<T>[]): Promise<T[]> => Promise.all(loaders.map((load) => load()));

/** A job that every workspace has. `jobs.<name>` in the config changes its schedule or disables it. */
export type BuiltinLoop = {
  /** What it is for, in at most 57 characters, for whoever finds that it has been scheduled. */
  purpose: string;
  schedule: string;
  /** It is off until it is enabled. */
  callsModel?: true;
  oncePerDay?: true;
  /** It has no schedule while this says that the config has no use for it. */
  isNeeded?(config: Config): boolean;
  /** It must outlive what it watches, so it is no Run: no gate stops it and it takes no lock. */
  isWatchdog?: true;
  /** It prints a report each time, where the others say only what has to be mailed. */
  printsReport?: true;
  /** What holds for the keys that `jobs.<name>` leaves out. */
  defaults?: JobConfig;
};

/** A job that a model with tools runs. `core/hooks.ts` adds its start conditions. */
export interface AgentJob {
  /** Its own cap for a day, if `jobs.<name>` has none. */
  dailyUsd?: number;
}

/** The other workspaces with which one shares its budgets and jobs. `core/fleet.ts` has its members. */
// biome-ignore lint/suspicious/noEmptyInterface: filled by declaration merging
export interface Fleet {}

export type DefinedJobs = { jobs: Record<string, JobConfig>; agents: Record<string, AgentJob> };

/** Jobs that a feature defines. */
export type JobSource = {
  /** The names that the config may refer to. */
  names?(home: string): string[];
  /** With `remember`, it may keep a cache. */
  load?(workspace: HasFeatures & { home: string; config: Config }, remember: boolean): Promise<DefinedJobs | undefined>;
  /** The settings of a job that is known by the pattern of its name. */
  match?(config: Config, job: string): JobConfig | undefined;
};

/** A part of the config that names secrets in `.env`, or may hold some itself. A `value` is one. */
export type SecretUser = Pick<JobConfig, 'secrets' | 'env' | 'command'> & { value?: string };

/** `core/hooks.ts` adds the members whose types are the core's. */
export interface Features {
  configSchema: Lazy<ConfigSchema>;
  loops: Record<string, BuiltinLoop>;
  jobs: JobSource[];
  secrets: ((config: Config) => (SecretUser | undefined)[])[];
}

export type HasFeatures = { features: Features };
type Configured = HasFeatures & { config: Config };

export const builtinLoop = ({ features: { loops } }: HasFeatures, job: string): BuiltinLoop | undefined =>
  Object.hasOwn(loops, job) ? loops[job] : undefined;

export const isBuiltin = (workspace: HasFeatures, job: string): boolean => builtinLoop(workspace, job) !== undefined;

export const agentJob = ({ agents }: Pick<DefinedJobs, 'agents'>, job: string): AgentJob | undefined =>
  Object.hasOwn(agents, job) ? agents[job] : undefined;

export const isAgent = (workspace: Pick<DefinedJobs, 'agents'>, job: string): boolean =>
  agentJob(workspace, job) !== undefined;

export const isEnabled = (job?: { enabled?: boolean }): boolean => job?.enabled !== false;

/** A job's cron schedule: the one that it declares, or a built-in loop's default. */
export function scheduleOf(workspace: Configured, job: string): string | undefined {
  const { jobs = {} } = workspace.config;
  const declared = Object.hasOwn(jobs, job) ? jobs[job] : undefined;
  const builtin = builtinLoop(workspace, job);
  if (builtin?.isNeeded?.(workspace.config) === false) return undefined;
  return declared?.schedule ?? (builtin?.callsModel && !declared?.enabled ? undefined : builtin?.schedule);
}

/** The settings of a job that a feature makes as it is needed, such as a numbered slot. */
export const matchedJob = ({ config, features }: Configured, job: string): JobConfig | undefined =>
  features.jobs.map(({ match }) => match?.(config, job)).find(Boolean);
