import { Option } from 'commander';
import { usageError } from '../../../base/errors.ts';
import { checkJobName } from '../../../base/job-name.ts';
import { isAgent } from '../../../config/features.ts';
import { declaredJob } from '../../../config/workspace.ts';
import { gateJson } from '../../../core/jobs/gate.ts';
import { previewGate } from '../../../core/runs/run.ts';
import { needsRecord } from '../../../core/runs/unguarded.ts';
import { type CommonOptions, type Definition, exitAtOnce, open, present } from '../../../kit/cli/command.ts';
import { isTerminal, printJson } from '../../../kit/cli/output.ts';
import { loopFile } from '../../agent-loops/loops-folder.ts';
import { commandFor, commandText, loopRun, remarksOn } from '../loop-run.ts';

type Options = CommonOptions & { force?: boolean; scheduled?: boolean; ifDue?: boolean; event?: string };

export const loopRunCommand: Definition = (command, context) => {
  command
    .description('run a job inside its limits, and record the run')
    .usage('[options] <job> [-- command...]')
    .argument('<job>', 'any name; it need not be in the config. An agent loop is named after its file in loops/')
    .argument('[command...]', "what to run (default: the job's command in the config)")
    .option('--force', 'run despite its hours, interval, daily runs, quota and after; this is recorded')
    .option('--event <file>', 'for an agent loop: what set this run off; - reads stdin')
    .option('--scheduled', 'for a scheduler: run each slot of its schedule once, and tell only a terminal of a skip')
    .addOption(
      new Option('--if-due', 'for a frequent tick: the same, but only when a slot has just come').conflicts(
        'scheduled',
      ),
    );
  const example = 'loop-run digest --quiet -- claude -p "Summarise my inbox"';
  command.withDryRun().runs<Options>(example, async (options, job: string, words: string[]) => {
    checkJobName(job);
    // Otherwise a flag meant for the job, such as --quiet, would silently be taken as ours.
    if (words.length > 0 && process.argv.at(-words.length - 1) !== '--') {
      throw usageError(`Put -- between the job's name and its command: loop-run ${job} -- COMMAND`);
    }
    const store = await open(
      context,
      { ...options, fleet: 'later' },
      (workspace) => !needsRecord(workspace, job, words.length > 0 ? words : declaredJob(workspace, job)?.command),
    );
    const trigger = options.ifDue ? 'if-due' : options.scheduled ? 'scheduled' : undefined;
    if (words.length === 0 && isAgent(store, job)) {
      const { startAgent } = await import('../../executive/agent-run.ts');
      return startAgent(store, job, { ...options, slot: trigger });
    }
    if (options.event !== undefined)
      throw usageError(`--event is for an agent loop, and there is no ${loopFile(store.home, job)} to run.`);
    const { force = false } = options;
    const order = { job, command: commandFor(store, job, words, force), force, trigger } as const;
    if (options.dryRun) {
      const answer = await previewGate(store, order);
      const verdict = answer.objection
        ? `be skipped: ${answer.objection.reason}`
        : `run: ${commandText(store, order.command)}`;
      present(options, gateJson(answer), `${job} would ${verdict}`);
      return;
    }

    const echo = options.json ? 'never' : options.quiet ? 'on-failure' : 'always';
    const result = await loopRun(store, { ...order, echo });
    if ('skip' in result) {
      if (options.json) printJson({ job, launch: false, ...result });
      // Cron would mail it on every tick. Someone who tries a crontab's line by hand has to be told.
      if (trigger ? isTerminal() : !options.quiet) context.warn(`${job} skipped: ${result.reason}`);
      return;
    }
    await result.flushed;
    if (options.json) printJson({ launch: true, ...result.run });
    for (const remark of remarksOn(result.store, result, options.quiet ?? false)) store.warn(remark);
    await exitAtOnce(store, result.passOn);
  });
};
