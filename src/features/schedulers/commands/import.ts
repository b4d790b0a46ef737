import readline from 'node:readline';
import tty from 'node:tty';
import { MOVED } from '../../../adapters/schedulers/crontab/install.ts';
import { fileTable, type Table, userTable } from '../../../adapters/schedulers/crontab/table.ts';
import { usageError } from '../../../base/errors.ts';
import { resolvePath } from '../../../base/files.ts';
import { count } from '../../../base/format.ts';
import { printable, shellWord } from '../../../base/text.ts';
import { configPath, secretsPath, type Workspace } from '../../../config/workspace.ts';
import type { CommonOptions, Definition } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/command.ts';
import { write } from '../../../kit/cli/output.ts';
import { isTerminal } from '../../../kit/cli/terminal.ts';
import type { CrontabChange } from '../import/change.ts';
import type { CrontabImport, ImportRequest } from '../import/import.ts';
import { backupLine, jobList, openForScheduler } from './scheduler.ts';

type Options = CommonOptions & { yes?: boolean; inPlace?: boolean; remove?: boolean };

/** A change to put to the operator. */
type Offer = {
  change: CrontabChange;
  json: object;
  preview: string[];
  problems: string[];
  nothing: string;
  done: string;
  carryOut(): string | undefined;
};

async function confirm(): Promise<boolean> {
  const lines = readline.createInterface({ input: process.stdin, terminal: false });
  write(1, 'Make this change? [y/N] ');
  const { value = '' } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return /^y(es)?$/i.test(value.trim());
}

const loadHint = (file: Table): string => `Load the file as usual: crontab ${shellWord(file.name)}`;

async function importOffer(workspace: Workspace, request: ImportRequest): Promise<Offer> {
  // These bring in the YAML library, which the other verbs should not pay for.
  const { carryOutImport, planImport } = await import('../import/import.ts');
  const change: CrontabImport = await planImport(workspace, request);
  const { jobs, skipped, movedSecrets } = change;
  const { source, inPlace } = request;
  const names = jobs.map(({ name }) => name);
  return {
    change,
    json: { jobs, skipped, secrets: movedSecrets },
    preview: [
      ...(movedSecrets.length > 0 ? [`${secretsPath(workspace)} gains ${movedSecrets.join(', ')}.`] : []),
      ...jobs.flatMap(({ name, notes }) => notes.map((note) => `${name}: ${note}.`)),
    ],
    problems: skipped.map(({ line, why }) => `Line ${line} of ${source.name} is left as it is: ${why}.`),
    nothing: `There is nothing ${skipped.length > 0 ? 'else ' : ''}to import in ${source.name}.`,
    done: inPlace
      ? `Wrapped ${jobList(names)}. ${loadHint(source)}`
      : `Imported ${jobList(names)}. To go back, run the same command with --remove.`,
    carryOut: () => carryOutImport(workspace, change),
  };
}

async function undoOffer(workspace: Workspace, request: ImportRequest): Promise<Offer> {
  const { carryOutUndo, planUndo } = await import('../import/undo.ts');
  const change = await planUndo(workspace, request);
  const { restored, deleted, disabled, table } = change;
  const isFile = request.inPlace || table !== request.table;
  return {
    change,
    json: { restored, deleted, disabled },
    preview: disabled.map((job) => `${job} stays in the config, disabled, because you have built on it.`),
    problems: [],
    nothing: `Nothing in ${request.source.name} was imported by this workspace.`,
    done: `Put back ${count(restored.length, 'line')} in ${table.name}.${isFile ? ` ${loadHint(table)}` : ''}`,
    carryOut: () => carryOutUndo(workspace, change),
  };
}

async function offerChange(workspace: Workspace, options: Options, offer: Offer): Promise<void> {
  const { describeEdit, differs } = await import('../import/change.ts');
  const { table, crontab, config, warnings } = offer.change;
  const changed = differs(crontab) || differs(config);
  const speaks = !options.json && !options.quiet;
  if (changed && speaks) {
    const parts = [
      describeEdit(configPath(workspace), config),
      describeEdit(table.name, crontab),
      offer.preview.join('\n'),
    ];
    // The words that stand for a moved secret would be taken for its value.
    const shown = parts.filter(Boolean).join('\n\n').split(MOVED).map(workspace.redact).join(MOVED);
    write(1, `${printable(shown)}\n\n`);
  }
  for (const problem of [...offer.problems, ...warnings]) workspace.warn(problem);

  const asks = changed && speaks && !options.yes && !options.dryRun && isTerminal() && tty.isatty(0);
  const applied = asks ? await confirm() : changed && !options.dryRun && options.yes === true;
  const backup = applied ? offer.carryOut() : undefined;
  const unchanged = `Nothing was changed.${asks || options.dryRun ? '' : ' Add --yes to make this change.'}`;
  present(options, { changed, applied, ...offer.json, backup: backup ?? null, warnings }, () =>
    applied ? [offer.done, ...backupLine(backup)].join('\n') : changed ? unchanged : offer.nothing,
  );
  if (changed && !applied && options.quiet && !options.dryRun) workspace.warn(unchanged);
}

export const importCommand: Definition = (parent, context) => {
  parent.description("turn a crontab's lines into jobs").helpCommand(false);
  const command = parent
    .verb('crontab', "turn a crontab's lines into jobs, after showing the change")
    .argument('[file]', 'where to read them (default: your crontab)')
    .option('--in-place', 'wrap the lines in that file, and leave your installed crontab alone')
    .option('--remove', 'put the original lines back')
    .option('-y, --yes', 'make the change without asking');
  command.withDryRun().runs<Options>('loopkeeper import crontab', async (options, file?: string) => {
    const inPlace = options.inPlace ?? false;
    if (inPlace && file === undefined)
      throw usageError('--in-place needs a file: loopkeeper import crontab FILE --in-place');
    const workspace = await openForScheduler(context, { ...options, remove: false });
    const installed = userTable(workspace);
    const source = file === undefined ? installed : fileTable(resolvePath(file, context.cwd, context.env));
    const request = { source, table: inPlace ? source : installed, inPlace };
    await offerChange(workspace, options, await (options.remove ? undoOffer : importOffer)(workspace, request));
  });
};
