// A command job's run, from its first attempt to the line that ends it.

import { outlineOf } from '../../adapters/agents/command.ts';
import { iso, within } from '../../base/clock.ts';
import { EXIT, messageOf, tryTo, usageError } from '../../base/errors.ts';
import { MB, resolvePath, statOf } from '../../base/files.ts';
import { duration } from '../../base/format.ts';
import { argvOf } from '../../base/processes/program.ts';
import type { Env } from '../../base/secrets/env-file.ts';
import { oneLine } from '../../base/text.ts';
import { isEnabled } from '../../config/features.ts';
import type { Command } from '../../config/schema.ts';
import { declaredJob, refreshConfig } from '../../config/workspace.ts';
import { grantsOfJob, settingsOf } from '../jobs/limits.ts';
import { bill } from '../money/billing.ts';
import { followSpending } from '../money/spending.ts';
import type { Confine } from '../sandbox/job.ts';
import { pauseOver } from '../workspace/kill-switch.ts';
import type { Store } from '../workspace/store.ts';
import { type Attempt, attempt, type Execution } from './attempt.ts';
import type { RunFinished } from './events.ts';
import { givenInput, keepInput, MOST_INPUT } from './input.ts';
import { runLedger } from './ledger.ts';
import { stopped } from './outcome.ts';
import { type Echo, type Outlets, openOutlets } from './output/outlets.ts';
import { openRunLog } from './output/run-log.ts';
import { openStepsFile } from './output/steps-file.ts';
import { planRetry } from './retries.ts';
import { type ActiveRun, finishRun, jobEnv } from './run.ts';
import { type StopWatch, watchForStop } from './stop.ts';

/** `flushed` settles once our reader has taken all the output. The run is over and recorded before that. */
export type Executed = { run: RunFinished; passOn: number; flushed: Promise<unknown>; spokeForItself?: boolean };

/** No longer than any other command has the index open. */
const BRIEF_JOB_MS = 100;

const PAUSE_POLL_MS = 200;
const MOST_WARNINGS = 10;

export async function execute(
  store: Store,
  active: ActiveRun,
  command: Command,
  echo: Echo,
  stdin?: string,
): Promise<Executed> {
  let place: Place;
  try {
    place = { ...prepare(store, active, echo), stdin };
    place.confine = await confinerFor(store, active, command, place);
  } catch (error) {
    const run = finishRun(store, active, () => ({ status: 'error', durationMs: 0, error: messageOf(error) }));
    return { run, passOn: EXIT.usage, flushed: Promise.resolve() };
  }

  // Each attempt has its own time limit. This is for a signal that comes between two.
  const whole = watchForStop(store, {
    job: active.record.job,
    limits: { timeoutSeconds: null, maxOutputTokens: null },
  });
  try {
    return await runToCompletion(store, active, command, place, whole);
  } finally {
    // Also when the end cannot be recorded: a wrapper that lived on would hold the job's lock for ever.
    whole.end();
  }
}

const shown = ({ redact }: Store, text: string): string => oneLine(redact(text.slice(0, 4000)), 300);

async function runToCompletion(
  store: Store,
  active: ActiveRun,
  command: Command,
  { cwd, env, outlets, confine, stdin }: Place,
  whole: StopWatch,
): Promise<Executed> {
  const { record } = active;
  const [outline, log, steps] = [outlineOf(command, cwd, env), openRunLog(store, record), openStepsFile(store, record)];
  const spending = await followSpending(store, record, { outline, cwd, env }, steps);
  const input = stdin ? givenInput(stdin) : settingsOf(store, record.job).retries ? keepInput() : undefined;

  // The index may be deleted or rebuilt while the job runs. For a job that ends at once, it is not worth opening twice.
  const lettingGo = setTimeout(store.close, BRIEF_JOB_MS);
  const execution = { active, command, cwd, env, outline, spending, log, steps, input, confine };
  const attempts = await attemptsOf(store, execution, outlets, whole);
  clearTimeout(lettingGo);

  const last = attempts.at(-1) as Attempt;
  const { exit, leftovers, durationMs: attemptMs } = last.supervised;
  const kept = declaredJob(store, record.job)?.keepLeftovers !== false;
  last.supervised.keepLeftovers();
  const { pieces, file } = log.close();
  const account = await spending.close(kept ? leftovers : []);
  steps.close();

  const { passOn, spokeForItself, error, ...outcome } = last.outcome;
  const names = [...new Set(leftovers.map(({ name }) => oneLine(name, 40)))].slice(0, 10);
  const wasStopped = attempts.some(({ supervised: { stop, exit } }) => stop || ('signal' in exit && exit.signal));
  const ending = wasStopped ? 'stopped' : outcome.idle ? 'idle' : error ? 'failed' : 'ok';
  const earlier = attempts.slice(0, -1).map((each, i) => `attempt ${i + 1} failed: ${each.outcome.error}`);
  const warnings = [...new Set([...last.warnings, ...earlier].map((warning) => shown(store, warning)))];

  const run = finishRun(store, active, (from) => ({
    ...outcome,
    truncated: outcome.truncated ?? last.spent.truncated,
    ...(attempts.length > 1
      ? { durationMs: whole.elapsedMs(), attempts: attempts.length, attemptMs: Math.round(attemptMs) }
      : { durationMs: attemptMs }),
    error: error && shown(store, error),
    warnings: warnings.length > 0 ? warnings.slice(0, MOST_WARNINGS) : undefined,
    ...('unstarted' in exit && attempts.length === 1 ? {} : bill(from, record, account, ending)),
    leftovers: leftovers.length > 0 ? { count: leftovers.length, kept, names } : undefined,
    log: file,
  }));
  const unmet = run.status === 'ok' ? (run.contract?.unmet ?? []) : [];
  if (unmet.length > 0) store.warn(`${record.job} fell short of its contract: ${unmet.join('; ')}.`);

  return { run, passOn, spokeForItself, flushed: last.outlets.finish(run.status !== 'ok', pieces) };
}

async function attemptsOf(store: Store, execution: Execution, outlets: Outlets, whole: StopWatch): Promise<Attempt[]> {
  const attempts: Attempt[] = [];
  for (;;) {
    const watch = watchForStop(store, execution.active.record);
    void whole.stopped.then(watch.adopt);
    const last = await attempt(store, execution, { number: attempts.length + 1, watch, outlets }).finally(watch.end);
    attempts.push(last);
    if (last.outcome.status === 'ok' || !(await mayRetry(store, execution, last, attempts.length, whole)))
      return attempts;
    await outlets.startAgain();
  }
}

/** Waits for the next attempt if there is to be one. Otherwise `failed` is left saying why not, where that is news. */
async function mayRetry(
  store: Store,
  execution: Execution,
  failed: Attempt,
  number: number,
  whole: StopWatch,
): Promise<boolean> {
  const { active, log, steps, input } = execution;
  const { job, run } = active.record;
  const { outcome, supervised, retryAfterMs } = failed;
  const plan = planRetry(settingsOf(store, job), { ...outcome, retryAfterMs }, number);
  if (!plan) return false;
  const obstacle = (): string | undefined =>
    [
      'whyNot' in plan && plan.whyNot,
      failed.spent.isOutOfMoney && 'it has no money left',
      input?.isWhole() === false && `its input is over ${MOST_INPUT / MB} MB, and was not kept`,
      pauseOver(store, job) && 'it is paused',
      !isEnabled(settingsOf(store, job)) && 'it is disabled',
      whole.lookNow()?.error,
    ].find((each) => typeof each === 'string');

  if ('delayMs' in plan && !obstacle()) {
    await supervised.endLeftovers();
    const { status, cause, exitCode, error = '' } = outcome;
    const [retryAt, until] = [iso(store.now() + plan.delayMs), whole.elapsedMs() + plan.delayMs];
    const line = { job, run, attempt: number, status, cause, exitCode, error: shown(store, error), retryAt };
    tryTo(() =>
      store.append(runLedger, { type: 'run.retried', ...line, durationMs: Math.round(supervised.durationMs) }),
    );
    store.close();
    const news = `attempt ${number} failed${cause ? ` (${cause})` : ''}, and the next is in ${duration(plan.delayMs)}: ${line.error}`;
    steps.note(news.replace(/^a/, 'A'));
    log.add(2, Buffer.from(`\n[loopkeeper: ${news}]\n`));
    if (failed.outlets.isShown) store.warn(`${job}: ${news}`);
    while (whole.elapsedMs() < until && !obstacle())
      await within(Math.min(PAUSE_POLL_MS, until - whole.elapsedMs()), whole.stopped);
    await refreshConfig(store);
  }

  const [whyNot, stop] = [obstacle(), whole.lookNow()];
  if (!whyNot) return true;
  failed.warnings.unshift(`it was not retried, since ${whyNot}`);
  if (stop?.signalled) failed.outcome = { ...outcome, ...stopped(stop), cause: undefined, spokeForItself: false };
  return false;
}

type Place = { cwd: string; env: Env; outlets: Outlets; confine?: Confine; stdin?: string };

/** The sandbox is tried here, where a grant that makes no sense can still fail the run before it starts. */
async function confinerFor(
  store: Store,
  { record }: ActiveRun,
  command: Command,
  { cwd, env }: Place,
): Promise<Confine | undefined> {
  const grants = grantsOfJob(store, record.job);
  if (!grants) return undefined;
  const confine = (await import('../sandbox/job.ts')).confinerOf(store, record, cwd, grants);
  (await confine(argvOf(command), env, outlineOf(command, cwd, env))).close();
  return confine;
}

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
