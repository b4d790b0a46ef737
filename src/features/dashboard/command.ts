import fs from 'node:fs';
import path from 'node:path';
import { usageError } from '../../base/errors.ts';
import { replaceFile, resolvePath } from '../../base/files.ts';
import { count } from '../../base/format.ts';
import { despiteDamage } from '../../core/workspace/salvage.ts';
import { type CommonOptions, type Definition, open, present } from '../../kit/cli/command.ts';
import { isTerminal, write } from '../../kit/cli/output.ts';

type Options = CommonOptions & { html: string | true; openclaw?: string };

const DEFAULT_FILE = 'loopkeeper-report.html';

export const reportCommand: Definition = (command, context) => {
  command
    .description("write the overview and every job's chart as one file, to mail or keep")
    .requiredOption('--html [file]', `where to write it (default: stdout, or on a terminal ${DEFAULT_FILE})`)
    .option('--openclaw <dir>', "also read the jobs and runs in OpenClaw's state folder; this needs no workspace")
    .withAt();
  command.withDryRun().runs<Options>('loopkeeper report --html jobs.html --openclaw ~/.openclaw', async (options) => {
    const named = options.html === true ? (isTerminal() ? DEFAULT_FILE : '-') : options.html;
    const file = named === '-' ? null : resolvePath(named, context.cwd, context.env);
    if (file !== null) requirePlaceFor(file);
    const { htmlReport } = await import('./report.ts');
    const store = await open(context, { ...options, dryRun: true });
    const { shown, damage } = await despiteDamage(store, (from, lack) => htmlReport(from, options, lack?.message));
    if (damage) context.warn(damage.message);
    const { html, jobs } = shown;
    const bytes = Buffer.byteLength(html);
    if (file === null && !options.json && !options.dryRun) return write(1, html);
    // It holds what failing jobs said, and what waits to be approved.
    if (file !== null && !options.dryRun) replaceFile(file, html, { mode: 0o600 });
    const result = { file, jobs, bytes, html: file === null && !options.dryRun ? html : undefined };
    const text = `${options.dryRun ? 'Would write' : 'Wrote'} ${file ?? 'to stdout'}: ${count(jobs, 'job')}, ${Math.ceil(bytes / 1024)} kB.`;
    present(options, result, text);
  });
};

function requirePlaceFor(file: string): void {
  if (fs.statSync(file, { throwIfNoEntry: false })?.isFile() === false)
    throw usageError(`${file} is not a file. Give --html a file's name, or - for stdout.`);
  if (!fs.existsSync(path.dirname(file)))
    throw usageError(`There is no folder ${path.dirname(file)} to write the report in.`);
}
