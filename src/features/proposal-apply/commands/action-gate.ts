import { Argument, Option } from 'commander';
import { EXIT, usageError } from '../../../base/errors.ts';
import { oneLine } from '../../../base/text.ts';
import { KINDS } from '../../../core/actions/kinds/kinds.ts';
import type { ActionKind, Stage } from '../../../core/actions/ledger.ts';
import { rule } from '../../../core/actions/policy.ts';
import { type CommonOptions, type Definition, open, withCommonFlags } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/output.ts';

type Options = CommonOptions & { cut?: boolean; firstLimit?: boolean; risky?: boolean; job?: string };

const stageLine = ({ stage, mode, why }: Stage): string => `${stage.padEnd(13)}${mode.padEnd(7)}${oneLine(why)}`;

export const actionGateCommand: Definition = (parent, context) => {
  const command = parent
    .name('action-gate')
    .description('ask what the policy says of an action')
    .command('check')
    .description('print auto, draft or block; exit 0 only for auto')
    .addArgument(new Argument('<kind>').choices(KINDS))
    .argument('<target>', "the job, the note's name, the command line or the file")
    .addOption(new Option('--cut', 'the cron_edit lowers a limit').conflicts('firstLimit'))
    .option('--first-limit', 'the cron_edit gives a job its first limit')
    .option('--risky', 'the memory note holds a URL or a command')
    .option('--job <name>', 'the job or loop whose run would file it');
  withCommonFlags(command, { at: true, example: 'loopkeeper action-gate check cron_edit digest --cut' }).action(
    async (kind: ActionKind, target: string) => {
      const options = command.optsWithGlobals<Options>();
      const trait = options.cut ? 'cuts' : options.firstLimit ? 'firstLimits' : options.risky ? 'risky' : undefined;
      if (trait && kind !== (trait === 'risky' ? 'memory' : 'cron_edit')) {
        throw usageError('--cut and --first-limit go with cron_edit, and --risky goes with memory.');
      }
      const store = await open(context, { ...options, dryRun: true });
      const { mode, why, stages, governed } = rule(store, kind, target, { trait, job: options.job });
      present(options, { kind, target, decision: mode, why, stages }, () => mode);
      if (!options.quiet && !options.json) context.warn(governed ? stages.map(stageLine).join('\n') : oneLine(why));
      if (mode !== 'auto') process.exitCode = EXIT.no;
    },
  );
};
