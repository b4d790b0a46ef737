// The part of the config that may be changed over HTTP: when a job runs, and what it may spend. What it runs, and the
// policy, are for the operator's own editor.
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import { installCommand, installedSchedule } from '../../adapters/schedulers/crontab/state.ts';
import { refusal, usageError } from '../../base/errors.ts';
import { readText } from '../../base/files.ts';
import { hoursText } from '../../base/format.ts';
import { didYouMean } from '../../base/suggest.ts';
import { oneLine } from '../../base/text.ts';
import { editConfigText, rewriteConfig } from '../../config/edit/edit.ts';
import { builtinLoop, scheduleOf } from '../../config/features.ts';
import { parseConfig } from '../../config/parse.ts';
import { readYaml } from '../../config/read-yaml.ts';
import { isWithin, type KeyPath, leavesOf, valueAt } from '../../config/shape.ts';
import { configPath, declaredJob, refreshConfig, type Workspace } from '../../config/workspace.ts';
import { requireOperator } from '../../core/actions/require-operator.ts';
import { ownDailyUsd } from '../../core/money/caps.ts';
import type { Store } from '../../core/workspace/store.ts';
import { requireVersion, version, versionOf } from '../../kit/api/named.ts';
import type { Input } from '../../kit/api/route.ts';
import * as is from '../../kit/fields.ts';
import { maybe, number } from '../../kit/fields.ts';
import { EXECUTIVE } from '../agent-loops/manifest.ts';

const setting = <T extends z.ZodMiniType>(what: string, schema: T) =>
  maybe(`${what}; null removes it`, z.nullable(schema));

export const JOB_FIELDS = {
  version: maybe('of the config that this change was made on', version()),
  enabled: setting('whether it runs', is.flag()),
  schedule: setting('a cron expression', is.line(200)),
  hours: setting('when it may start, such as 05:00-22:00', is.line(40)),
  intervalMinutes: setting('the least time between starts', number()),
  maxDailyRuns: setting('the most starts in a day', number()),
  maxRunUsd: setting('the most that a run may spend', number()),
};

export const EXECUTIVE_FIELDS = {
  ...JOB_FIELDS,
  dailyUsd: setting("the executive's own daily budget", number()),
  workspaceDailyUsd: setting('the daily budget of all jobs together', number()),
  workspaceMonthlyUsd: setting('the monthly budget of all jobs together', number()),
};

const BUDGETS: Record<string, KeyPath> = {
  dailyUsd: ['executive', 'dailyUsd'],
  workspaceDailyUsd: ['budget', 'dailyUsd'],
  workspaceMonthlyUsd: ['budget', 'monthlyUsd'],
};

export function requireScheduled(workspace: Workspace, job: string): string {
  const known = Object.keys({ ...workspace.config.jobs, ...workspace.features.loops });
  if (known.includes(job)) return job;
  throw usageError(`${oneLine(job, 80)} is not a job in ${configPath(workspace)}.${didYouMean(job, known)}`);
}

/** What is in force, defaults included. */
export function scheduleSettings(workspace: Workspace, job: string) {
  const { config, configSource, configProblem = null } = workspace;
  const builtin = builtinLoop(workspace, job);
  const declared = declaredJob(workspace, job) ?? builtin?.defaults ?? {};
  const { enabled = !builtin?.callsModel, hours } = declared;
  const { intervalMinutes = null, maxDailyRuns = null, maxRunUsd = null } = declared;
  const budgets = job === EXECUTIVE && {
    dailyUsd: ownDailyUsd(workspace, job),
    workspaceDailyUsd: config.budget?.dailyUsd ?? null,
    workspaceMonthlyUsd: config.budget?.monthlyUsd ?? null,
  };
  return {
    ...{ job, version: versionOf(configSource ?? readText(configPath(workspace)) ?? ''), enabled },
    schedule: scheduleOf(workspace, job) ?? builtin?.schedule ?? null,
    hours: hours ? hoursText(hours) : null,
    ...{ intervalMinutes, maxDailyRuns, maxRunUsd, ...budgets, configProblem },
  };
}

/** Through a YAML anchor a change to a schedule could reach any other key, a command among them. */
function refuseSideEffects(file: string, was: unknown, is: unknown, paths: readonly KeyPath[]): void {
  const stray = [...leavesOf(was), ...leavesOf(is)].find(
    (leaf) => !paths.some((path) => isWithin(path, leaf)) && !isDeepStrictEqual(valueAt(was, leaf), valueAt(is, leaf)),
  );
  if (stray) throw refusal(`Through an anchor this would also change ${stray.join('.')}. Edit ${file} by hand.`);
}

/** Makes all the changes or none. */
export async function changeSchedule(
  store: Store,
  job: string,
  { version: given, ...values }: Input<typeof EXECUTIVE_FIELDS>,
): Promise<object> {
  requireOperator(store);
  const changes = Object.entries(values).map(([key, value]) => ({
    path: BUDGETS[key] ?? ['jobs', job, key],
    value: value ?? undefined,
  }));
  const schema = await store.features.configSchema();
  const edit = store.transact(() =>
    rewriteConfig(store, (before, file) => {
      requireVersion(file, before, given);
      const after = editConfigText(before, changes, file, schema);
      const [was, is] = [before, after].map((text) => readYaml(text, file, schema).data);
      const paths = changes.map(({ path }) => path);
      refuseSideEffects(file, was, is, paths);
      parseConfig(after, file, schema);
      return { after };
    }),
  );
  const was = scheduleSettings(store, job);
  await refreshConfig(store);
  const now = scheduleSettings(store, job);
  const movesCronLine = was.schedule !== now.schedule || was.enabled !== now.enabled;
  const effect = installedSchedule(store)
    ? 'brings the installed schedule up to date'
    : now.enabled && now.schedule !== null && 'puts the schedule in force';
  return {
    ...now,
    changed: edit.after !== edit.before,
    note: movesCronLine && effect ? `"${installCommand(store)}" ${effect}.` : null,
  };
}
