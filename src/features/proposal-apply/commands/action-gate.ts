import { Argument, Option } from 'commander';
import { EXIT, usageError } from '../../../base/errors.ts';
import { oneLine } from '../../../base/text.ts';
import { kindNames, loadKinds, withActions } from '../../../core/actions/kinds/kinds.ts';
import type { ActionKind, Stage } from '../../../core/actions/ledger.ts';
import { rule } from '../../../core/actions/policy.ts';
import { type CommonOptions, type Definition, open, present } from '../../../kit/cli/command.ts';

type Options = CommonOptions & { job?: string } & Record<string, unknown>;

const stageLine = ({ stage, mode, why }: Stage): string => `${stage.padEnd(13)}${mode.padEnd(7)}${oneLine(why)}`;

export const actionGateCommand: Definition = async (parent, context) => {
  const traits = Object.entries(await loadKinds(context)).flatMap(([kind, { policy }]) =>
    Object.entries(policy.keys).flatMap(([name, { trait }]) =>
      trait ? { kind, name, option: new Option(trait.flag, trait.help) } : [],
    ),
  );
  const command = parent
    .description('ask what the policy says of an action')
    .verb('check', 'print auto, draft or block; exit 0 only for auto')
    .addArgument(new Argument('<kind>').choices(kindNames(context)))
    .argument('<target>', "the job, the note's name, the command line or the file");
  for (const { option } of traits) command.addOption(option);
  command.option('--job <name>', 'the job or loop whose run would file it');
  const example = 'loopkeeper action-gate check cron_edit digest --cut';
  command.withAt().runs<Options>(example, async (options, kind: ActionKind, target: string) => {
    const [trait, another] = traits.filter(({ option }) => options[option.attributeName()]);
    if (another) throw usageError(`${trait?.option.long} cannot be used with ${another.option.long}.`);
    if (trait && trait.kind !== kind) throw usageError(`${trait.option.long} goes with ${trait.kind}.`);
    const store = await withActions(await open(context, { ...options, dryRun: true }));
    const { mode, why, stages, governed } = rule(store, kind, target, { trait: trait?.name, job: options.job });
    present(options, { kind, target, decision: mode, why, stages }, () => mode);
    if (!options.quiet && !options.json) context.warn(governed ? stages.map(stageLine).join('\n') : oneLine(why));
    if (mode !== 'auto') process.exitCode = EXIT.no;
  });
};
