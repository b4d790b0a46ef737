import fs from 'node:fs';
import path from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { installBlock, removeBlock, showBlock } from '../../adapters/crontab/install.ts';
import { fileTable, userTable } from '../../adapters/crontab/table.ts';
import { usageError } from '../../store/errors.ts';
import { count, some } from '../../store/format.ts';
import {
  type Context,
  findHome,
  openWorkspace,
  openWorkspaceRegardless,
  requireGoodConfig,
  resolvePath,
  type Workspace,
} from '../../store/workspace.ts';
import { present } from '../output.ts';
import { type CommonOptions, type Definition, withCommonFlags } from '../program.ts';

export type SchedulerOptions = CommonOptions & { install?: boolean; remove?: boolean; path?: string };

function searchPath(text: string): string {
  if (text.split(':').every((folder) => path.isAbsolute(folder))) return text;
  throw new InvalidArgumentError('It must be full paths with colons between them.');
}

export const withSchedulerFlags = (command: Command, install: string, remove: string): Command =>
  command
    .option('--install', install)
    .addOption(new Option('--remove', remove).conflicts(['install', 'path']))
    .option('--path <folders>', 'the PATH that jobs get (default: yours)', searchPath);

/** Taking the jobs off a scheduler has to work whatever state the workspace is in. */
export async function openForScheduler(context: Context, options: SchedulerOptions): Promise<Workspace> {
  const home = findHome(context, options.home);
  const exists = fs.existsSync(home);
  if (options.remove && exists) return openWorkspaceRegardless(context, options);
  if (options.install && !exists) throw usageError(`There is no workspace at ${home}. "loopkeeper init" makes one.`);
  const workspace = await openWorkspace(context, options);
  requireGoodConfig(workspace);
  return workspace;
}

export const jobList = (jobs: readonly string[]): string =>
  `${count(jobs.length, 'job')}${jobs.length > 0 ? ` (${some(jobs, 6)})` : ''}`;

export const backupLine = (backup: string | undefined): string[] =>
  backup ? [`The old one is kept in ${backup}`] : [];

export const crontabCommand: Definition = (command, context) => {
  command.name('crontab').description("print the workspace's cron lines, or install them");
  withSchedulerFlags(
    command,
    'put them in your crontab, as one marked block',
    'take the block out, and put imported lines back',
  );
  command.option('--file <file>', 'work on this file instead of your crontab');
  withCommonFlags(command, { writes: true, example: 'loopkeeper crontab --install' }).action(async () => {
    const options = command.optsWithGlobals<SchedulerOptions & { file?: string }>();
    const workspace = await openForScheduler(context, options);
    const { dryRun } = workspace;
    const table = options.file ? fileTable(resolvePath(options.file, context.cwd, context.env)) : userTable(workspace);

    if (options.remove) {
      const { changed, backup, restored, warnings } = removeBlock(workspace, table);
      present(options, { changed, dryRun, restored, backup: backup ?? null, warnings }, () =>
        [
          changed
            ? `${dryRun ? 'Would remove' : 'Removed'} this workspace's lines from ${table.name}.`
            : `This workspace has no lines in ${table.name}.`,
          ...backupLine(backup),
          ...(restored.length > 0
            ? [`${dryRun ? 'Would put' : 'Put'} back the original lines of ${jobList(restored)}.`]
            : []),
        ].join('\n'),
      );
      for (const warning of warnings) context.warn(warning);
    } else if (options.install) {
      const { changed, backup, block, installation, warnings } = installBlock(workspace, table, options.path);
      const { jobs } = installation;
      present(options, { changed, dryRun, jobs, lines: block, backup: backup ?? null, warnings }, () => {
        if (!changed) return `Nothing to change: ${table.name} already has ${jobList(jobs)}.`;
        if (dryRun) return [`Would put this in ${table.name}:`, ...block].join('\n');
        return [`Installed ${jobList(jobs)} in ${table.name}.`, ...backupLine(backup)].join('\n');
      });
      for (const warning of warnings) context.warn(warning);
    } else {
      const { block, installation, rivalry } = showBlock(workspace, table, options.path);
      present(options, { jobs: installation.jobs, lines: block, warnings: rivalry }, () => block.join('\n'));
      for (const warning of rivalry) context.warn(warning);
    }
  });
};
