import { Option } from 'commander';
import { describeEach } from '../../../core/actions/kinds/kinds.ts';
import { actionLine } from '../../../core/actions/wording.ts';
import { statusJson, statusOf } from '../../../core/health/status.ts';
import { despiteDamage } from '../../../core/workspace/salvage.ts';
import { type CommonOptions, type Definition, open, withCommonFlags } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/output.ts';
import { toPrometheus } from '../prometheus.ts';
import { statusScreen } from '../status-screen.ts';

export const statusCommand: Definition = (command, context) => {
  command
    .name('status')
    .description('show every job, the budget, and what needs you')
    .option('--all', 'list everything, however long')
    .addOption(new Option('--prometheus', "print metrics for node_exporter's textfile collector").conflicts('json'));
  withCommonFlags(command, { at: true, example: 'loopkeeper status' }).action(async () => {
    const options = command.optsWithGlobals<CommonOptions & { all?: boolean; prometheus?: boolean }>();
    const store = await open(context, { ...options, dryRun: true });
    const { shown: found, damage } = await despiteDamage(store, (from) => statusOf(from));
    // A collector would take part of the figures for all of them.
    if (damage && options.prometheus) throw damage;
    const failure = damage && { error: damage.message, exitCode: damage.exitCode };
    const toDecide = await describeEach(store, found.pending, actionLine);
    present(options, { ...statusJson(found), ...failure }, () =>
      options.prometheus ? toPrometheus(found) : statusScreen(found, toDecide, options.all ?? false, context.env),
    );
    if (!damage) return;
    context.warn(damage.message);
    process.exitCode = damage.exitCode;
  });
};
