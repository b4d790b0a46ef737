// The parser and the schema load only once one of these commands runs.

import { installCommand } from '../../../adapters/schedulers/crontab/state.ts';
import { EXIT, usageError } from '../../../base/errors.ts';
import { resolvePath } from '../../../base/files.ts';
import { count } from '../../../base/format.ts';
import { printable } from '../../../base/text.ts';
import { block, inlineYaml } from '../../../config/edit/splice.ts';
import { type Context, findHome, openWorkspace, openWorkspaceRegardless } from '../../../config/workspace.ts';
import type { OverrideRow } from '../../../core/actions/queries.ts';
import type { CommonOptions, Definition } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/command.ts';

const tunedNote = ({ job, field, value, declared, id }: OverrideRow): string =>
  `jobs.${job}.${field} is tuned to ${value}; the config says ${declared ?? 'nothing'}. "loopkeeper undo ${id}" takes that back.`;

const get: Definition = (command, context) => {
  command.description('print the value in force, or with no key the whole config').argument('[key]');
  command.runs('loopkeeper config get jobs.digest.timeoutSeconds', async (options, key?: string) => {
    const { getSetting } = await import('../settings.ts');
    const reading = await getSetting(await openWorkspace(context, { ...options, dryRun: true }), key);
    const { value, source, otherwise, tuned } = reading;
    if (source === 'unset') process.exitCode = EXIT.no;
    if (source !== 'unset' || options.json) {
      const text = typeof value === 'string' ? value : block(value, 0, 2).slice(1) || inlineYaml(value);
      present(options, reading, () => printable(text));
    }
    if (options.json || options.quiet) return;
    for (const row of tuned) context.warn(tunedNote(row));
    if (source === 'default') context.warn(`${reading.key} is not set, so this is its default.`);
    if (source === 'unset') context.warn(`${reading.key} is not set${otherwise ? ` (default: ${otherwise})` : ''}.`);
  });
};

/** A crontab line holds no command, only the job's name, so a command matters to it only by being there. */
function shapesCronLine([top, , setting]: readonly string[], cameOrWent: boolean): boolean {
  if (top !== 'jobs') return top === 'timezone';
  if (setting === 'command' || setting === 'cwd') return cameOrWent;
  return setting === undefined || ['schedule', 'enabled', 'quiet', 'catchUp'].includes(setting);
}

async function change(context: Context, options: CommonOptions, typedKey: string, text?: string): Promise<void> {
  const { changeSetting } = await import('../settings.ts');
  const result = await changeSetting(context, options, typedKey, text);
  const { file, path, old, value, changed, warnings, ended, tuned } = result;
  const key = path.join('.');
  present(options, { file, key, old: old ?? null, value: value ?? null, changed, ended, tuned, warnings }, () => {
    if (!changed) return printable(`${key} is ${value === undefined ? 'not set' : `already ${inlineYaml(value)}`}.`);
    const [set, removed, ends] = options.dryRun
      ? ['Would set', 'Would remove', 'would end']
      : ['Set', 'Removed', 'ends'];
    const what = value === undefined ? `${removed} ${key} from` : `${set} ${key} to ${inlineYaml(value)} in`;
    const needsCron = shapesCronLine(path, old === undefined || value === undefined);
    const lines = [
      `${what} ${file}${old === undefined ? '' : ` (was ${inlineYaml(old)})`}.`,
      ...ended.map((row) => `That ${ends} the tuned ${row.field} of ${row.job}, which was ${row.value}.`),
      ...(needsCron && !options.dryRun
        ? [`"${installCommand({ home: findHome(context, options.home) })}" brings the installed schedule up to date.`]
        : []),
    ];
    return printable(lines.join('\n'));
  });
  for (const warning of [...warnings, ...tuned.map(tunedNote)]) context.warn(warning);
}

type SetOptions = CommonOptions & { rename?: boolean; crontab?: string };

async function rename(context: Context, options: SetOptions, key: string, name: string): Promise<void> {
  const [{ renameJob }, { openStore }] = await Promise.all([
    import('../rename/rename.ts'),
    import('../../../core/workspace/store.ts'),
  ]);
  const [from = '', to = ''] = [key, name].map((word) => word.replace(/^jobs\./, ''));
  // A rename may be what mends the config, when only the job's own key was edited.
  const store = await openStore(await openWorkspaceRegardless({ ...context, warn: () => {} }, options));
  const file = options.crontab && resolvePath(options.crontab, context.cwd, context.env);
  const result = await renameJob({ ...store, warn: context.warn }, { from, to }, file);
  const { changed, runs, places } = result;
  present(options, { ...result, dryRun: store.dryRun }, () => {
    if (!changed) return `${from} has been renamed to ${to} already.`;
    const where = places.length > 0 ? `, in ${places.join(' and ')}` : '';
    return printable(
      `${store.dryRun ? 'Would rename' : 'Renamed'} ${from} to ${to}, with its ${count(runs, 'run')}${where}.`,
    );
  });
}

const set: Definition = (command, context) => {
  command
    .description("give a key a value, keeping the file's comments, or a job a new name")
    .argument('<key>')
    .argument('<value>', 'text as it is; [a, b] for a list; { a: 1 } for a mapping')
    .option('--rename', 'the key is jobs.NAME, and the value its new name. Its history and schedule go with it')
    .option('--crontab <file>', 'with --rename: a crontab that you keep in a file, to change as well');
  const example = 'loopkeeper config set jobs.digest.timeoutSeconds 300';
  command.withDryRun().runs<SetOptions>(example, (options, key: string, value: string) => {
    if (options.rename) return rename(context, options, key, value);
    if (options.crontab !== undefined) throw usageError('--crontab goes with --rename.');
    return change(context, options, key, value);
  });
};

const unset: Definition = (command, context) => {
  command.description('remove a key, so that its default holds').argument('<key>');
  command
    .withDryRun()
    .runs('loopkeeper config unset jobs.digest.hours', (options, key: string) => change(context, options, key));
};

const schema: Definition = (command, { features }) => {
  command.description("print the config's JSON Schema, for editors");
  command.runs('loopkeeper config schema > loopkeeper.schema.json', async (options) => {
    const json = (await import('../../../config/json-schema.ts')).configJsonSchema(await features.configSchema());
    present(options, json, () => JSON.stringify(json, null, 2));
  });
};

export const configCommand: Definition = (parent, context) => {
  parent.description('read or change a setting, or rename a job').helpCommand(false);
  for (const [name, define] of Object.entries({ get, set, unset, schema })) define(parent.command(name), context);
};
