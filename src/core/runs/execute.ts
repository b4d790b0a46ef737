import { EXIT, messageOf, usageError } from '../../base/errors.ts';
import { resolvePath, statOf } from '../../base/files.ts';
import { argvOf } from '../../base/processes/program.ts';
import type { Env } from '../../base/secrets/env-file.ts';
import { oneLine } from '../../base/text.ts';
import type { Command } from '../../config/schema.ts';
import { declaredJob } from '../../config/workspace.ts';
import { bill } from '../money/billing.ts';
import { followSpending } from '../money/spending.ts';
import type { Store } from '../workspace/store.ts';
import { openContract } from './contract.ts';
import type { RunFinished } from './ledger.ts';
import { judge } from './outcome.ts';
import { type Echo, type Outlets, openOutlets } from './output/outlets.ts';
import { scanOutput } from './output/output-scan.ts';
import { openRunLog, textOfChunks } from './output/run-log.ts';
import { type ActiveRun, finishRun, jobEnv } from './run.ts';
import { type StopWatch, watchForStop } from './stop.ts';
import { supervise } from './supervise.ts';

/** `flushed` settles once our reader has taken all the output. The run is over and recorded before that. */
export type Executed = { run: RunFinished; passOn: number; flushed: Promise<unknown>; spokeForItself?: boolean };

/** No longer than any other command has the index open. */
const BRIEF_JOB_MS = 100;

export async function execute(store: Store, active: ActiveRun, command: Command, echo: Echo): Promise<Executed> {
  let place: Place;
  try {
    place = prepare(store, active, echo);
  } catch (error) {
    const run = finishRun(store, active, () => ({ status: 'error', durationMs: 0, error: messageOf(error) }));
    return { run, passOn: EXIT.usage, flushed: Promise.resolve() };
  }

  const watch = watchForStop(store, active.record);
  try {
    return await runToCompletion(store, active, command, place, watch);
  } finally {
    // Also when the end cannot be recorded: a wrapper that lived on would hold the job's lock for ever.
    watch.end();
  }
}

async function runToCompletion(
  store: Store,
  active: ActiveRun,
  command: Command,
  place: Place,
  watch: StopWatch,
): Promise<Executed> {
  const { record } = active;
  const settings = declaredJob(store, record.job) ?? {};
  const contract = openContract(store, record, settings, place);
  const log = openRunLog(store, record);
  const spending = await followSpending(store, record, { command, ...place }, watch);
  const scan = scanOutput(settings, spending.reader);

  const argv = argvOf(command);
  const { keepLeftovers } = settings;
  const kept = keepLeftovers !== false;

  // The index may be deleted or rebuilt while the job runs. For a job that ends at once, it is not worth opening twice.
  const lettingGo = setTimeout(store.close, BRIEF_JOB_MS);
  const { exit, stop, durationMs, leftovers } = await supervise(store, active, watch, {
    cwd: place.cwd,
    env: spending.env,
    argv,
    keepLeftovers,
    joined: place.outlets.joined,
    relays: place.outlets.live,
    onOutput(stream, chunk) {
      log.add(stream, chunk);
      scan.add(stream, chunk);
      contract.add(stream, chunk);
    },
  });

  clearTimeout(lettingGo);
  const { pieces, file } = log.close();
  const matched = scan.finish();
  const { account, agents, capped, refused, truncated, waited } = await spending.end(kept ? leftovers : []);

  const judged = judge({
    ...{ ...matched, exit, stop, argv, settings, agents, capped, refused, waited },
    lostOutput: await place.outlets.lost(),
    report: account.printed.at(-1) ?? account.written.reports.at(-1),
    lastWords: textOfChunks(pieces, 2).trim() || textOfChunks(pieces, 1),
  });
  const { passOn, spokeForItself, error, ...outcome } = await contract.settle(judged);
  const names = [...new Set(leftovers.map(({ name }) => oneLine(name, 40)))].slice(0, 10);
  const ending =
    stop || ('signal' in exit && exit.signal) ? 'stopped' : outcome.idle ? 'idle' : error ? 'failed' : 'ok';

  const run = finishRun(store, active, (from) => ({
    ...outcome,
    truncated: outcome.truncated ?? truncated,
    durationMs,
    error: error && oneLine(store.redact(error.slice(0, 4000)), 300),
    ...('unstarted' in exit ? {} : bill(from, record, account, ending)),
    leftovers: leftovers.length > 0 ? { count: leftovers.length, kept, names } : undefined,
    log: file,
  }));
  const unmet = run.status === 'ok' ? (run.contract?.unmet ?? []) : [];
  if (unmet.length > 0) store.warn(`${record.job} fell short of its contract: ${unmet.join('; ')}.`);

  return { run, passOn, spokeForItself, flushed: place.outlets.finish(run.status !== 'ok', pieces) };
}

type Place = { cwd: string; env: Env; outlets: Outlets };

function prepare(store: Store, { record }: ActiveRun, echo: Echo): Place {
  const settings = declaredJob(store, record.job) ?? {};
  const folder = settings.cwd;
  const cwd = folder === undefined ? store.cwd : resolvePath(folder, store.home, store.env);
  if (!statOf(cwd)?.isDirectory()) throw usageError(`its folder ${cwd} does not exist`);
  const env = jobEnv(store, record);
  if (record.billing === 'subscription' && env.ANTHROPIC_API_KEY) {
    store.warn(
      `${record.job}: its billing is subscription, but ANTHROPIC_API_KEY is in its environment. ` +
        'Claude Code then bills the API, and the budget does not see it.',
    );
  }
  return { cwd, env, outlets: openOutlets(settings, echo, (file) => resolvePath(file, cwd, store.env)) };
}
