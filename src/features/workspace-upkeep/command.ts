import { EXIT, usageError } from '../../base/errors.ts';
import { count, some } from '../../base/format.ts';
import type { Part } from '../../base/markdown.ts';
import { type CommonOptions, type Definition, open, withCommonFlags } from '../../kit/cli/command.ts';
import { present } from '../../kit/cli/output.ts';
import { itemsOf, listPart } from '../../kit/cli/parts.ts';
import { toTerminal } from '../../kit/cli/terminal.ts';
import type { Backup } from '../backup/backup.ts';
import { DIGEST_DAYS, type UpkeepResult, workspaceUpkeep } from './upkeep.ts';

type Options = CommonOptions & { to?: string; force?: boolean };

const NOTHING: UpkeepResult = {
  chores: [],
  backup: undefined,
  removedDigests: [],
  prunedPages: [],
  faults: [],
  idle: true,
};

export const workspaceUpkeepCommand: Definition = (command, context) => {
  command
    .name('workspace-upkeep')
    .description('seal and archive the ledgers, back the workspace up, and remove what is old')
    .option('--to <dir>', 'back up to this folder, in place of those in the config')
    .option('--force', 'run outside its hours, interval and daily cap');
  withCommonFlags(command, { writes: true, at: true, example: 'workspace-upkeep --to /mnt/backups' }).action(
    async () => {
      const options = command.optsWithGlobals<Options>();
      if (options.to === '') throw usageError('--to needs a folder, and was given an empty word.');
      const outcome = await workspaceUpkeep(await open(context, options), options);
      const [result, skipped] = 'skip' in outcome ? [NOTHING, outcome.reason] : [outcome, null];
      const { chores, backup = null, removedDigests, prunedPages, faults } = result;
      present(options, { chores, backup, removedDigests, prunedPages, faults, skipped }, () =>
        skipped ? `workspace-upkeep skipped: ${skipped}` : toTerminal(report(result, options.dryRun), context.env),
      );
      for (const problem of faults) context.warn(problem);
      if (faults.length > 0) process.exitCode = EXIT.fault;
    },
  );
};

function saved({ files, bytes, savedTo }: Backup, dryRun: boolean): string[] {
  const size = bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
  return savedTo.map((place) => `${dryRun ? 'Would back' : 'Backed'} up ${count(files, 'file')} (${size}) to ${place}`);
}

function report(
  { chores, backup, removedDigests: digests, prunedPages: pages, faults }: UpkeepResult,
  dryRun = false,
): Part[] {
  const removed = dryRun ? 'Would remove' : 'Removed';
  const lines = [
    ...chores,
    ...(backup ? saved(backup, dryRun) : []),
    !backup?.savedTo.length &&
      (faults.length > 0 ? 'No backup was made.' : 'No backup is set up: set backup.dir or backup.git, or give --to.'),
    digests.length > 0 &&
      `${removed} ${count(digests.length, 'digest')} over ${DIGEST_DAYS} days old: ${some(digests, 3)}`,
    pages.length > 0 && `${removed} ${count(pages.length, 'expired page')} from the brain: ${some(pages, 3)}`,
    digests.length + pages.length + faults.length === 0 && 'Nothing was removed.',
  ];
  return [
    { items: itemsOf(lines) },
    ...listPart('Left out of what others could read, for a secret', backup?.withheld),
    ...listPart('Kept, for memory that has since been lost', backup?.kept),
    ...listPart('Note', backup?.notes),
  ];
}
