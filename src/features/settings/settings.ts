// The operator's reading and changing of one setting. The file alone does not tell: a tuned limit may stand over it.
import { EXIT, messageOf, Problem, usageError } from '../../base/errors.ts';
import { readText } from '../../base/files.ts';
import { hoursText } from '../../base/format.ts';
import { didYouMean } from '../../base/suggest.ts';
import { doubtsIn } from '../../config/doubts.ts';
import { type KeyChange, readKey, setKey } from '../../config/edit/set.ts';
import { isBuiltin, scheduleOf } from '../../config/features.ts';
import {
  entriesOf,
  isWithin,
  type KeyPath,
  offeredDefault,
  type Shape,
  shapeAt,
  valueAt,
  withValue,
} from '../../config/shape.ts';
import {
  type Context,
  configPath,
  declaredJob,
  openWorkspace,
  openWorkspaceRegardless,
  type Workspace,
  type WorkspaceOptions,
} from '../../config/workspace.ts';
import { allOverrides, type OverrideRow } from '../../core/actions/queries.ts';
import { requireOperator, requireOutsideRun } from '../../core/actions/require-operator.ts';
import { declaredLimit, endEditedOverrides, isCommandJob } from '../../core/jobs/limits.ts';
import { openStore, type Store } from '../../core/workspace/store.ts';
import { FRONT_MATTER } from '../agent-loops/config.ts';
import { frontMatterOf } from '../agent-loops/loop-file.ts';
import { agentLoop, loadedLoops, loopFile } from '../agent-loops/loops-folder.ts';

type Reading = {
  key: string;
  /** What is in force, or null when nothing is. */
  value: unknown;
  source: 'config' | 'tuned' | 'default' | 'unset';
  /** What holds instead, when the key has no value. */
  otherwise?: string;
  /** The tuned limits at or under the key. */
  tuned: OverrideRow[];
};

const pathOf = ({ job, field }: OverrideRow): KeyPath => ['jobs', job, field];

/** The config may be what the operator has to reach in order to mend a store, so a broken store only earns a warning. */
async function ifStoreWorks<T>(workspace: Workspace, lost: string, use: (store: Store) => T): Promise<T | undefined> {
  let store: Store | undefined;
  try {
    store = await openStore(workspace);
    return use(store);
  } catch (error) {
    if (error instanceof Problem && error.exitCode === EXIT.no) throw error;
    workspace.warn(`${lost}: ${messageOf(error)}`);
    return undefined;
  } finally {
    store?.close();
  }
}

const tunedUnder = (store: Store, path: KeyPath): OverrideRow[] =>
  allOverrides(store).filter(
    (row) => isWithin(pathOf(row), path) && row.declared === declaredLimit(store, row.job, row.field),
  );

function defaultOf(workspace: Workspace, schema: Shape, path: KeyPath): unknown {
  const { config } = workspace;
  const [top, job = '', ...rest] = path;
  if (top === 'jobs' && rest[0] === 'schedule') return scheduleOf(workspace, job);
  if (top === 'jobs' && rest[0] === 'logs') return valueAt(config, rest) ?? offeredDefault(shapeAt(schema, rest));
  const inherited =
    top === 'jobs' && rest.length > 0 && isCommandJob(workspace, job) ? valueAt(config.defaults, rest) : undefined;
  return inherited ?? offeredDefault(shapeAt(schema, path));
}

/** Without a key, the whole config. */
export async function getSetting(workspace: Workspace, key?: string): Promise<Reading> {
  const { config } = workspace;
  const schema = await workspace.features.configSchema();
  const path = key === undefined ? [] : readKey(schema, key, config);
  for (const doubt of await doubtsAbout(workspace)) workspace.warn(doubt);
  const [top, job] = path;
  const mayBeTuned = (top ?? 'jobs') === 'jobs';
  const lost = 'This is what the config declares. A tuned limit may stand over it, but the ledger cannot be read';
  const tuned = (mayBeTuned && (await ifStoreWorks(workspace, lost, (store) => tunedUnder(store, path)))) || [];
  if (top === 'jobs' && job && !declaredJob(workspace, job) && !isBuiltin(workspace, job) && tuned.length === 0) {
    const known = Object.keys({ ...config.jobs, ...workspace.features.loops });
    throw usageError(`${job} is not a job in ${configPath(workspace)}.${didYouMean(job, known)}`);
  }

  let inForce: unknown = config;
  for (const [name] of entriesOf(config.jobs)) {
    const hours = declaredJob(workspace, name)?.hours;
    if (hours) inForce = withValue(inForce, ['jobs', name, 'hours'], hoursText(hours));
  }
  for (const row of tuned) inForce = withValue(inForce, pathOf(row), row.value);

  const [value, fallback] = [valueAt(inForce, path), defaultOf(workspace, schema, path)];
  const reading = { key: path.join('.'), tuned };
  if (value !== undefined) return { ...reading, value, source: tuned.length > 0 ? 'tuned' : 'config' };
  if (fallback !== undefined) return { ...reading, value: fallback, source: 'default' };
  return { ...reading, value: null, source: 'unset', otherwise: shapeAt(schema, path)?.otherwise };
}

/** A job that could edit its own limits would have none. */
export async function refuseWrappedJob(workspace: Workspace): Promise<void> {
  requireOutsideRun(workspace);
  await ifStoreWorks(workspace, 'Going on without the ledger', requireOperator);
}

/** `ended` are the tuned limits that the change puts an end to, and `tuned` those that still stand over the key. */
type SettingChange = KeyChange & { ended: OverrideRow[]; tuned: OverrideRow[] };

/** Sets a key, or without `text` removes it. */
export async function changeSetting(
  context: Context,
  options: WorkspaceOptions,
  key: string,
  text?: string,
): Promise<SettingChange> {
  // The config's mistakes are told once, as they stand after the change.
  const hushed = { ...context, warn: () => {} };
  const before = await openWorkspaceRegardless(hushed, options);
  await refuseWrappedJob({ ...before, warn: context.warn, dryRun: true });
  const change = setKey(before, await context.features.configSchema(), key, text);
  if (change.config === undefined) return { ...change, ended: [], tuned: [] };

  const after = options.dryRun ? { ...before, config: change.config } : await openWorkspace(hushed, options);
  const limits = await ifStoreWorks(after, 'Tuned limits were not looked at', (store) => {
    const tuned = tunedUnder(store, change.path);
    const ended = allOverrides(store).filter(
      (row) => isWithin(pathOf(row), change.path) && !tuned.some(({ id }) => id === row.id),
    );
    // Recorded now, or setting the old value again before the next run would bring the tuned one back.
    endEditedOverrides(store);
    return { ended, tuned };
  });
  return { ...change, ended: [], tuned: [], ...limits };
}

/** The values with two readings in the config and in the agent loops, but for a file that has a mistake. */
export async function doubtsAbout(workspace: Workspace): Promise<string[]> {
  const files = loadedLoops(workspace).flatMap((name) =>
    agentLoop(workspace, name)?.problem ? [] : loopFile(workspace.home, name),
  );
  return [
    ...doubtsIn(workspace.configSource ?? '', configPath(workspace), await workspace.features.configSchema()),
    ...files.flatMap((file) => doubtsIn(frontMatterOf(readText(file) ?? ''), file, FRONT_MATTER)),
  ];
}
