import { count, some } from '../../../base/format.ts';
import { actionJson } from '../../../core/actions/wording.ts';
import { loopCommand } from '../../../kit/cli/loop-command.ts';
import { toTerminal } from '../../../kit/cli/terminal.ts';
import { pendingText } from '../../../kit/cli/wording.ts';
import { type Curated, memoryCurator } from '../curator/curate.ts';

const NOTHING: Curated = { files: 0, notes: 0, proposed: [], waiting: 0, passedOver: [], faults: [], idle: true };

export const memoryCuratorCommand = loopCommand<Curated>({
  description: 'propose merging duplicate and outdated notes, for you to approve',
  force: 'run again, even if it has done its work today',
  work: (store, { force }) => memoryCurator(store, force),
  json({ files, notes, proposed: merges, waiting, passedOver, faults } = NOTHING) {
    const proposed = merges.map((action) => actionJson(action, action.state));
    return { files, notes, proposed, waiting, passedOver, faults, skipped: null };
  },
  text(store, result) {
    const merges = result.proposed.map((action) => pendingText(store, action));
    return [...merges, toTerminal([{ text: closing(result, store.dryRun) }], store.env)].join('\n\n');
  },
});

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
