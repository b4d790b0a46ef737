import { EXIT } from '../../../base/errors.ts';
import { count, some } from '../../../base/format.ts';
import { withActions } from '../../../core/actions/kinds/kinds.ts';
import { actionJson } from '../../../core/actions/wording.ts';
import { pendingText } from '../../../kit/cli/action-text.ts';
import { type CommonOptions, type Definition, open, withCommonFlags } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/output.ts';
import { toTerminal } from '../../../kit/cli/terminal.ts';
import { type Curated, memoryCurator } from '../curator/curate.ts';

const NOTHING: Curated = { files: 0, notes: 0, proposed: [], waiting: 0, passedOver: [], faults: [], idle: true };

export const memoryCuratorCommand: Definition = (command, context) => {
  command
    .name('memory-curator')
    .description('propose merging duplicate and outdated notes, for you to approve')
    .option('--force', 'run again, even if it has done its work today');
  withCommonFlags(command, { writes: true, at: true, example: 'memory-curator --dry-run' }).action(async () => {
    const options = command.optsWithGlobals<CommonOptions & { force?: boolean }>();
    const store = await withActions(await open(context, options));
    const outcome = await memoryCurator(store, options.force);
    const [result, skipped] = 'skip' in outcome ? [NOTHING, outcome.reason] : [outcome, null];
    const { files, notes, waiting, passedOver, faults } = result;
    const proposed = result.proposed.map((action) => actionJson(action, action.state));
    present(options, { files, notes, proposed, waiting, passedOver, faults, skipped }, () => {
      if (skipped) return `memory-curator skipped: ${skipped}`;
      const merges = result.proposed.map((action) => pendingText(store, action));
      return [...merges, toTerminal([{ text: closing(result, options.dryRun) }], context.env)].join('\n\n');
    });
    for (const problem of faults) context.warn(problem);
    if (faults.length > 0) process.exitCode = EXIT.fault;
  });
};

function closing({ files, notes, proposed, waiting, passedOver }: Curated, dryRun = false): string {
  const isTrial = dryRun && proposed.length > 0;
  return [
    `Read ${count(notes, 'note')} in ${count(files, 'file')}.`,
    passedOver.length > 0 && `Passed over as a link, over 1 MB or not UTF-8: ${some(passedOver, 5)}.`,
    proposed.length === 0 && 'Nothing new to merge.',
    isTrial
      ? '(This was a dry run, so nothing was proposed.)'
      : waiting > 0 && `${count(waiting, 'merge waits', 'merges wait')} for you: loopkeeper review`,
  ]
    .filter(Boolean)
    .join(' ');
}
