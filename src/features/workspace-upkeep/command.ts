import { usageError } from '../../base/errors.ts';
import { count, some } from '../../base/format.ts';
import type { Part } from '../../base/markdown.ts';
import { loopCommand } from '../../kit/cli/loop-command.ts';
import { itemsOf, listPart, toTerminal } from '../../kit/cli/terminal.ts';
import type { Backup } from '../backup/backup.ts';
import { DIGEST_DAYS, type UpkeepResult, workspaceUpkeep } from './upkeep.ts';

function folder(given: string): string {
  if (given === '') throw usageError('--to needs a folder, and was given an empty word.');
  return given;
}

export const workspaceUpkeepCommand = loopCommand<UpkeepResult, { to?: string }>({
  description: 'seal and archive the ledgers, back the workspace up, and remove what is old',
  example: 'workspace-upkeep --to /mnt/backups',
  flags: (command) => command.option('--to <dir>', 'back up to this folder, in place of those in the config', folder),
  force: 'run outside its hours, interval and daily cap',
  work: workspaceUpkeep,
  json(result) {
    const { chores = [], backup = null, removedDigests = [], prunedPages = [], faults = [] } = result ?? {};
    return { chores, backup, removedDigests, prunedPages, faults, skipped: null };
  },
  text: ({ dryRun, env }, result) => toTerminal(report(result, dryRun), env),
});

function saved({ files, bytes, savedTo }: Backup, dryRun: boolean): string[] {
  const size = bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
  return savedTo.map((place) => `${dryRun ? 'Would back' : 'Backed'} up ${count(files, 'file')} (${size}) to ${place}`);
}

function report(result: UpkeepResult, dryRun: boolean): Part[] {
  const { chores, backup, removedDigests: digests, prunedPages: pages, faults } = result;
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
