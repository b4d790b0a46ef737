import { Argument, Option } from 'commander';
import { bin } from '../../../package.json';
import { usageError } from '../../base/errors.ts';
import { isJobName } from '../../base/job-name.ts';
import { actionsIn, IN_FORCE } from '../../core/actions/queries.ts';
import { ownJobs } from '../../core/jobs/roster.ts';
import { type CommonOptions, type Definition, open } from '../../kit/cli/command.ts';
import { write } from '../../kit/cli/output.ts';
import { NAMED, SCRIPTS } from './completion-scripts.ts';

export const completionCommand: Definition = (command, context) => {
  command
    .withExample('source <(loopkeeper completion bash)')
    .description('print the script that completes commands, flags, jobs and actions in a shell')
    .addArgument(new Argument('[shell]').choices(Object.keys(SCRIPTS)))
    .addOption(new Option('--list <what>', 'for that script: print these names').choices(NAMED).hideHelp())
    .action(async (shell?: keyof typeof SCRIPTS) => {
      const options = command.optsWithGlobals<CommonOptions & { list?: (typeof NAMED)[number] }>();
      if (shell) return write(1, `${SCRIPTS[shell](command.parent ?? command, Object.keys(bin).join(' '))}\n`);
      if (!options.list) throw usageError('Name a shell: loopkeeper completion bash, or zsh.');
      const store = await open(context, { ...options, dryRun: true });
      const names =
        options.list === 'jobs'
          ? ownJobs(store).map(({ job }) => job)
          : actionsIn(store, 'pending', ...IN_FORCE).map(({ id }) => id);
      // bash expands these words, so nothing in a ledger may put a $( there.
      write(1, `${names.filter(isJobName).join('\n')}\n`);
    });
};
