import { wasCut } from '../../runs/evidence.ts';
import { type Executed, execute } from '../../runs/execute.ts';
import type { Skip } from '../../runs/gate-rules.ts';
import type { Echo } from '../../runs/outlets.ts';
import { beginRun } from '../../runs/run.ts';
import type { Trigger } from '../../runs/slots.ts';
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

export async function loopRun(store: Store, { job, command, force, trigger, echo }: Order): Promise<Executed | Skip> {
  const run = await beginRun(store, { job, command: commandText(store, command), force, trigger });
  if (store.configProblem || ('skip' in run && run.skip === 'budget')) nudgeAlerts(store);
  if ('skip' in run) return run;
  const executed = await execute(store, run, command, echo);
  if (LIMIT_FIELDS.some((field) => wasCut(executed.run, field))) {
    // The job's own exit code is what the caller is waiting for; `proposal-apply` will try this again.
    await takeBackBadEdits(store, job).catch((error) => store.warn(`${job}: ${messageOf(error)}`));
  }
  return executed;
}

/** A run that a limit cut may show that our edit of the limit was wrong. That is undone before the next run. */
async function takeBackBadEdits(store: Store, job: string): Promise<void> {
  const { judgeAtOnce } = await import('../../actions/probation.ts');
  const rolledBack = await judgeAtOnce(store, job);
  for (const { id, why } of rolledBack) store.warn(`${job}: rolled back ${id}: ${why}.`);
  if (rolledBack.length > 0) nudgeAlerts(store);
}
