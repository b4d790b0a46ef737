import { messageOf, usageError } from '../../base/errors.ts';
import { usd } from '../../base/format.ts';
import { ownProgram } from '../../base/own-program.ts';
import { didYouMean } from '../../base/suggest.ts';
import { shellWord } from '../../base/text.ts';
import { builtinLoop, isBuiltin } from '../../config/features.ts';
import type { Command } from '../../config/schema.ts';
import { configPath, declaredJob } from '../../config/workspace.ts';
import { nudgeAlerts } from '../../core/alerts/nudge.ts';
import { callRowsOfRun } from '../../core/calls/ledger.ts';
import type { Skip } from '../../core/jobs/gate-rules.ts';
import type { Trigger } from '../../core/jobs/slots.ts';
import { GUESSED_FIX, guessedText, USED_KEY, USED_KEY_FIX } from '../../core/money/blind-spots.ts';
import { whySpendIsUnknown } from '../../core/money/budget.ts';
import { hasMoneyLimit } from '../../core/money/caps.ts';
import { addUp, costsOfRun } from '../../core/money/costs.ts';
import { evenWithout } from '../../core/runs/aside.ts';
import type { RunFinished } from '../../core/runs/events.ts';
import { LIMIT_FIELDS } from '../../core/runs/events.ts';
import { wasCut } from '../../core/runs/evidence.ts';
import { type Executed, execute } from '../../core/runs/execute.ts';
import type { Echo } from '../../core/runs/output/outlets.ts';
import { beginRun, type RunRequest } from '../../core/runs/run.ts';
import { newRunId } from '../../core/runs/run-files.ts';
import { mayPay, withoutRecord } from '../../core/runs/unguarded.ts';
import type { Store } from '../../core/workspace/store.ts';
import { isTerminal } from '../../kit/cli/output.ts';

/** For a run that an event starts. `input` is its stdin. */
type Triggered = Pick<RunRequest, 'objection' | 'onStart'> & { input: string };

type Order = { job: string; command: Command; force: boolean; trigger?: Trigger; echo: Echo; triggered?: Triggered };

/** The command given after `--`, or else the job's own. */
export function commandFor(store: Store, job: string, words: string[], force = false): Command {
  const declared = declaredJob(store, job);
  const command = words.length > 0 ? words : declared?.command;
  if (command) return command;
  if (isBuiltin(store, job))
    return [...ownProgram(job), '--quiet', ...(force && builtinLoop(store, job)?.oncePerDay ? ['--force'] : [])];
  const cause = declared ? 'has no command' : 'is not a job';
  const hint = declared ? '' : didYouMean(job, Object.keys(store.config.jobs ?? {}));
  throw usageError(`${job} ${cause} in ${configPath(store)}.${hint || ` Give one: loop-run ${job} -- COMMAND`}`);
}

/** Each word is redacted before it is quoted, since quoting can change how a secret is spelt. */
export const commandText = ({ redact }: Store, command: Command): string =>
  typeof command === 'string' ? redact(command) : redact(command.map((word) => shellWord(redact(word))).join(' '));

/** `store` is the one that the run went by, which is aside if the record could not be used. */
export async function loopRun(
  real: Store,
  { job, command, force, trigger, echo, triggered }: Order,
): Promise<(Executed & { store: Store }) | Skip> {
  let store = real;
  const objection = (): Skip | undefined => {
    // With its history lost, the gate may not know that the job spends.
    const reason = whySpendIsUnknown(store, job);
    return reason && mayPay(store, job, command) ? { skip: 'budget', reason } : triggered?.objection?.();
  };
  // Ids sort by time, so a job that may wait its turn gets its own when it starts. It never runs without the record.
  const waits = declaredJob(store, job)?.lock ?? declaredJob(store, job)?.after;
  const id = waits ? undefined : newRunId(store.now());
  const request = { job, command: commandText(store, command), runs: command, force, trigger, objection, run: id };
  const run = await beginRun(store, { ...request, onStart: triggered?.onStart }).catch(async (error) => {
    // Without the record, nothing would say that its events were taken.
    if (triggered) throw error;
    store = withoutRecord(store, job, command, error);
    return (await import('../../core/runs/run-aside.ts')).beginRunAside(store, request);
  });
  if (store.configProblem || ('skip' in run && ['budget', 'fleet'].includes(run.skip))) nudgeAlerts(store);
  if ('skip' in run) return run;
  const executed = await execute(store, run, command, echo, triggered?.input);
  if (!store.isAside && LIMIT_FIELDS.some((field) => wasCut(executed.run, field))) {
    // The job's own exit code is what the caller is waiting for; `proposal-apply` will try this again.
    await takeBackBadEdits(store, job).catch((error) => store.warn(`${job}: ${messageOf(error)}`));
  }
  return { ...executed, store };
}

/** A run that a limit cut may show that our edit of the limit was wrong. That is undone before the next run. */
async function takeBackBadEdits(store: Store, job: string): Promise<void> {
  const { judgeAtOnce } = await import('../../core/actions/probation.ts');
  const rolledBack = await judgeAtOnce(store, job);
  for (const { id, why } of rolledBack) store.warn(`${job}: rolled back ${id}: ${why}.`);
  if (rolledBack.length > 0) nudgeAlerts(store);
}

type Remark = string | false | undefined;

function aboutMoney(store: Store, run: RunFinished): Remark[] {
  if (!run.cost && !run.calls) return [];
  const charges = [run, ...callRowsOfRun(store, run.run)];
  const { realUsd, heldUsd, uncountedRuns } = addUp(costsOfRun(store, run));
  const why = charges.find(({ uncounted }) => uncounted)?.uncounted;
  const guessed = charges.find(({ guessedPrice }) => guessedPrice)?.guessedPrice;
  const isLimited = hasMoneyLimit(store, run.job);
  const lack = `${realUsd > heldUsd ? 'some of ' : ''}its cost is unknown, and ${heldUsd > 0 ? `it was charged its hold of ${usd(heldUsd)}` : 'is not counted'}`;
  return [
    isLimited && uncountedRuns + heldUsd > 0 && `${lack}${why ? `: ${why}` : '.'}`,
    guessed && `${guessedText(guessed)} ${GUESSED_FIX}`,
    run.usedKey && `${USED_KEY} ${USED_KEY_FIX}`,
  ];
}

/**
 * What the job's own output and exit code do not say. Under `quiet` only a failure is told, since cron would mail the
 * rest on every tick, and those have their alerts. Someone at a terminal is also told of a failure that showed them nothing.
 */
export function remarksOn(store: Store, { run, spokeForItself }: Executed, quiet: boolean): string[] {
  const { job, status, error = '', leftovers, warnings = [], cause } = run;
  const isUnseen = isTerminal() && (!run.log || declaredJob(store, job)?.stderrFile !== undefined);
  const ending = status === 'error' ? 'failed' : 'was stopped';
  const asides: Remark[] = quiet
    ? []
    : [
        ...warnings.flatMap((warning) => (warning.startsWith('attempt ') ? [] : `warning: ${warning}`)),
        leftovers?.kept === false && `ended what it left running (${leftovers.names.join(', ')}).`,
        ...evenWithout(store, (from) => aboutMoney(from, run)),
      ];
  return [
    ...(status === 'ok' || (spokeForItself && !quiet && !isUnseen)
      ? []
      : [`${job} ${ending}${cause && cause !== 'budget' ? ` (${cause})` : ''}: ${error}`]),
    ...asides.flatMap((aside) => (aside ? `${job}: ${aside}` : [])),
  ];
}
