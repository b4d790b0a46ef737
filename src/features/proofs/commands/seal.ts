import { count } from '../../../base/format.ts';
import type { Definition } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/output.ts';
import { noteOf } from '../checkpoint.ts';
import { sealLedgers } from '../seal.ts';

export const sealCommand: Definition = (command) => {
  command.description('sign a checkpoint of every ledger, and print it for you to keep elsewhere');
  command.withAt().writes('loopkeeper seal > kept-checkpoint.txt', (store, options) => {
    const { checkpoint, isNew, added } = sealLedgers(store);
    const note = options.dryRun && isNew ? null : noteOf(checkpoint);
    present(options, { isNew, added, checkpoint, note }, () => {
      const news = `${count(added, 'new line')} in checkpoint ${checkpoint.number}`;
      if (!note) return `Would seal ${news}.`;
      return `${isNew ? `Sealed ${news}` : `Nothing is new since checkpoint ${checkpoint.number}`}.\n\n${note}`;
    });
  });
};
