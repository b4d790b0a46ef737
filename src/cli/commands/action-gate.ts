import { Argument, Option } from 'commander';
import { KINDS } from '../../actions/kinds/handlers.ts';
import { rule } from '../../actions/policy.ts';
import { EXIT, usageError } from '../../store/errors.ts';
import type { ActionKind } from '../../store/ledgers/actions.ts';
import { oneLine } from '../../store/text.ts';
import { present } from '../output.ts';
import { type CommonOptions, type Definition, open, withCommonFlags } from '../program.ts';

type Options = CommonOptions & { cut?: boolean; firstLimit?: boolean; risky?: boolean };

export const actionGate: Definition = (parent, context) => {
  const command = parent
    .name('action-gate')
    .description('ask what the policy says of an action')
    .command('check')
    .description('print auto, draft or block; exit 0 only for auto')
    .addArgument(new Argument('<kind>').choices(KINDS))
    .argument('<target>', "the job, or the note's name")
    .addOption(new Option('--cut', 'the cron_edit lowers a limit').conflicts('firstLimit'))
    .option('--first-limit', 'the cron_edit gives a job its first limit')
    .option('--risky', 'the memory note holds a URL or a command');
  withCommonFlags(command, { at: true, example: 'loopkeeper action-gate check cron_edit digest --cut' }).action(
    async (kind: ActionKind, target: string) => {
      const options = command.optsWithGlobals<Options>();
      const trait = options.cut ? 'cuts' : options.firstLimit ? 'firstLimits' : options.risky ? 'risky' : undefined;
      if (trait && kind !== (trait === 'risky' ? 'memory' : 'cron_edit')) {
        throw usageError('--cut and --first-limit go with cron_edit, and --risky goes with memory.');
      }
      const { mode, why, stages } = rule(await open(context, { ...options, dryRun: true }), kind, target, trait);
      present(options, { kind, target, decision: mode, why, stages }, () => mode);
      if (!options.quiet && !options.json) context.warn(oneLine(why));
      if (mode !== 'auto') process.exitCode = EXIT.no;
    },
  );
};
