import { count } from '../../../base/format.ts';
import { type CommonOptions, type Definition, open, withCommonFlags } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/output.ts';
import { noteOf } from '../checkpoint.ts';
import { sealLedgers } from '../seal.ts';

export const sealCommand: Definition = (command, context) => {
  command.name('seal').description('sign a checkpoint of every ledger, and print it for you to keep elsewhere');
  withCommonFlags(command, { writes: true, at: true, example: 'loopkeeper seal > kept-checkpoint.txt' }).action(
    async () => {
      const options = command.optsWithGlobals<CommonOptions>();
      const { checkpoint, isNew, added } = sealLedgers(await open(context, options));
      const note = options.dryRun && isNew ? null : noteOf(checkpoint);
      present(options, { isNew, added, checkpoint, note }, () => {
        const news = `${count(added, 'new line')} in checkpoint ${checkpoint.number}`;
        if (!note) return `Would seal ${news}.`;
        return `${isNew ? `Sealed ${news}` : `Nothing is new since checkpoint ${checkpoint.number}`}.\n\n${note}`;
      });
    },
  );
};
