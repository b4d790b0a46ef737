// The middle of a command's Run: prepare it, supervise it, and work out what happened and what it cost.
import fs from 'node:fs';
import { argvOf } from '../adapters/program.ts';
import type { Command } from '../store/config/schema.ts';
import { EXIT, messageOf, usageError } from '../store/errors.ts';
import { readText, sizeOf } from '../store/files.ts';
import { sessionTotal } from '../store/ledgers/run-queries.ts';
import type { RunFinished } from '../store/ledgers/runs.ts';
import type { Env } from '../store/secrets.ts';
import type { Store } from '../store/store.ts';
import { oneLine, tryJson } from '../store/text.ts';
import { declaredJob, resolvePath } from '../store/workspace.ts';
import { chargeFor } from './budget.ts';
import { jobEnv } from './job-env.ts';
import { judge } from './outcome.ts';
import { type Echo, type Outlets, openOutlets } from './outlets.ts';
import { scanOutput } from './output-scan.ts';
import { type ActiveRun, finishRun } from './run.ts';
import { usagePath } from './run-files.ts';
import { openRunLog, textOf } from './run-log.ts';
import { watchForStop } from './stop.ts';
import { supervise } from './supervise.ts';
import { type Call, meter, readCalls } from './usage.ts';

/** `flushed` settles once our reader has taken all the output. The run is over and recorded before that. */
export type Executed = { run: RunFinished; passOn: number; flushed: Promise<unknown> };

const LARGEST_USAGE_FILE = 16 << 20;

export async function execute(store: Store, active: ActiveRun, command: Command, echo: Echo): Promise<Executed> {
  const { record } = active;
  const settings = declaredJob(store, record.job) ?? {};
  let place: Place;
  try {
    place = prepare(store, active, echo);
  } catch (error) {
    const run = finishRun(store, active, () => ({ status: 'error', durationMs: 0, error: messageOf(error) }));
    return { run, passOn: EXIT.usage, flushed: Promise.resolve() };
  }

  const inFolder = (file?: string): string | undefined => file && resolvePath(file, place.cwd, store.env);
  const required = watchFile(inFolder(settings.mustUpdate));
  const namedUsage = watchFile(inFolder(settings.usageFile));
  const log = openRunLog(store, record);
  const scan = scanOutput(settings);

  const argv = argvOf(command);
  const keepLeftovers = settings.keepLeftovers ?? false;

  // The index may be deleted or rebuilt while the job runs.
  store.close();
  const watch = watchForStop(store, record);
  const { exit, stop, durationMs, leftovers } = await supervise(store, active, watch, {
    cwd: place.cwd,
    env: place.env,
    argv,
    keepLeftovers,
    joined: place.outlets.joined,
    relays: place.outlets.live,
    onOutput(stream, chunk) {
      log.add(stream, chunk);
      scan.add(stream, chunk);
    },
  });

  const { pieces, file } = log.close();
  const { claude, ...matched } = scan.finish();
  // A result that went through `jq .` is spread over many lines.
  if (claude.results.length === 0) claude.event(tryJson(textOf(pieces, 1)));
  const ownUsage = usagePath(store, record);
  const written = readUsage(store, fs.existsSync(ownUsage) ? ownUsage : namedUsage.ifUpdated());
  if (fs.existsSync(ownUsage)) fs.rmSync(ownUsage, { force: true, recursive: true });
  const calls = written.calls.length > 0 ? written.calls : claude.results;

  const { passOn, error, ...outcome } = judge({
    ...matched,
    exit,
    stop,
    argv,
    settings,
    claude: claude.results.at(-1) ?? calls.at(-1),
    updatedRequiredFile: settings.mustUpdate === undefined || required.ifUpdated() !== undefined,
    lastWords: textOf(pieces, 2).trim() || textOf(pieces, 1),
  });
  const names = [...new Set(leftovers.map(({ name }) => oneLine(name, 40)))].slice(0, 10);

  const run = finishRun(store, active, () => {
    const { costUsd, ...used } = meter(calls, (session) => sessionTotal(store, session));
    const reported = costUsd === undefined ? undefined : { costUsd, complete: !stop && written.whole };
    return {
      ...outcome,
      durationMs,
      error: error && oneLine(store.redact(error.slice(0, 4000)), 300),
      ...('unstarted' in exit ? {} : chargeFor(store, record.job, record, reported)),
      ...used,
      leftovers: leftovers.length > 0 ? { count: leftovers.length, kept: keepLeftovers, names } : undefined,
      log: file,
    };
  });
  watch.end();

  return { run, passOn, flushed: place.outlets.finish(run.status !== 'ok', pieces) };
}

type Place = { cwd: string; env: Env; outlets: Outlets };

function prepare(store: Store, { record }: ActiveRun, echo: Echo): Place {
  const settings = declaredJob(store, record.job) ?? {};
  const folder = settings.cwd;
  const cwd = folder === undefined ? store.cwd : resolvePath(folder, store.home, store.env);
  if (!fs.statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) throw usageError(`its folder ${cwd} does not exist`);
  const env = jobEnv(store, record);
  if (record.billing === 'subscription' && env.ANTHROPIC_API_KEY) {
    store.warn(
      `${record.job}: its billing is subscription, but ANTHROPIC_API_KEY is in its environment. ` +
        'Claude Code then bills the API, and the budget does not see it.',
    );
  }
  return { cwd, env, outlets: openOutlets(settings, echo, (file) => resolvePath(file, cwd, store.env)) };
}

/** Notes how a file is now, to tell later whether the job wrote it. */
function watchFile(file: string | undefined): { ifUpdated(): string | undefined } {
  const state = (): string | undefined => {
    if (!file || !fs.existsSync(file)) return undefined;
    const { ino, size, mtimeNs } = fs.statSync(file, { bigint: true });
    return `${ino} ${size} ${mtimeNs}`;
  };
  const before = state();
  return { ifUpdated: () => ([before, undefined].includes(state()) ? undefined : file) };
}

function readUsage(store: Store, file: string | undefined): { calls: Call[]; whole: boolean } {
  if (file === undefined) return { calls: [], whole: true };
  try {
    if (sizeOf(file) > LARGEST_USAGE_FILE) throw new Error(`${file} is over ${LARGEST_USAGE_FILE >> 20} MB`);
    const { calls, problems } = readCalls(readText(file) ?? '');
    if (problems[0]) store.warn(`${file}:${problems[0]}. That usage is not counted.`);
    return { calls, whole: problems.length === 0 };
  } catch (error) {
    store.warn(`The job's usage is not counted: ${messageOf(error)}`);
    return { calls: [], whole: false };
  }
}
