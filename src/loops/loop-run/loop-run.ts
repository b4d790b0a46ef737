import { wasCut } from '../../runs/evidence.ts';
import { type Executed, execute } from '../../runs/execute.ts';
import type { Skip } from '../../runs/gate-rules.ts';
import { whySpendIsUnknown } from '../../runs/lost-record.ts';
import type { Echo } from '../../runs/outlets.ts';
import { beginRun } from '../../runs/run.ts';
import { newRunId } from '../../runs/run-files.ts';
import type { Trigger } from '../../runs/slots.ts';
import { mayPay, withoutRecord } from '../../runs/unguarded.ts';
import { BUILTIN_LOOPS, isBuiltin } from '../../store/builtin-loops.ts';
import type { Command } from '../../store/config/schema.ts';
import { messageOf, usageError } from '../../store/errors.ts';
import { LIMIT_FIELDS } from '../../store/ledgers/runs.ts';
import { nudgeAlerts } from '../../store/nudge.ts';
import { ownProgram } from '../../store/own-program.ts';
import type { Store } from '../../store/store.ts';
import { didYouMean } from '../../store/suggest.ts';
import { shellWord } from '../../store/text.ts';
import { configPath, declaredJob } from '../../store/workspace.ts';

type Order = { job: string; command: Command; force: boolean; trigger?: Trigger; echo: Echo };

/** The command given after `--`, or else the job's own. */
export function commandFor(store: Store, job: string, words: string[], force = false): Command {
  const declared = declaredJob(store, job);
  const command = words.length > 0 ? words : declared?.command;
  if (command) return command;
  if (isBuiltin(job))
    return [...ownProgram(job), '--quiet', ...(force && BUILTIN_LOOPS[job]?.oncePerDay ? ['--force'] : [])];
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
  { job, command, force, trigger, echo }: Order,
): Promise<(Executed & { store: Store }) | Skip> {
  let store = real;
  const objection = (): Skip | undefined => {
    // With its history lost, the gate may not know that the job spends.
    const reason = whySpendIsUnknown(store, job);
    return reason && mayPay(store, job, command) ? { skip: 'budget', reason } : undefined;
  };
  // Ids sort by time, so a job that may wait its turn gets its own when it starts. It never runs without the record.
  const waits = declaredJob(store, job)?.lock ?? declaredJob(store, job)?.after;
  const request = {
    job,
    command: commandText(store, command),
    force,
    trigger,
    objection,
    run: waits ? undefined : newRunId(store.now()),
  };
  const run = await beginRun(store, request).catch(async (error) => {
    store = withoutRecord(store, job, command, error);
    return (await import('../../runs/run-aside.ts')).beginRunAside(store, request);
  });
  if (store.configProblem || ('skip' in run && run.skip === 'budget')) nudgeAlerts(store);
  if ('skip' in run) return run;
  const executed = await execute(store, run, command, echo);
  if (!store.isAside && LIMIT_FIELDS.some((field) => wasCut(executed.run, field))) {
    // The job's own exit code is what the caller is waiting for; `proposal-apply` will try this again.
    await takeBackBadEdits(store, job).catch((error) => store.warn(`${job}: ${messageOf(error)}`));
  }
  return { ...executed, store };
}

/** A run that a limit cut may show that our edit of the limit was wrong. That is undone before the next run. */
async function takeBackBadEdits(store: Store, job: string): Promise<void> {
  const { judgeAtOnce } = await import('../../actions/probation.ts');
  const rolledBack = await judgeAtOnce(store, job);
  for (const { id, why } of rolledBack) store.warn(`${job}: rolled back ${id}: ${why}.`);
  if (rolledBack.length > 0) nudgeAlerts(store);
}
