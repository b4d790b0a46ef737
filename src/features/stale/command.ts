import path from 'node:path';
import { EXIT } from '../../base/errors.ts';
import { count } from '../../base/format.ts';
import { oneLine } from '../../base/text.ts';
import { openWorkspace } from '../../config/workspace.ts';
import { openStore } from '../../core/workspace/store.ts';
import { type Definition, present, wholeNumber } from '../../kit/cli/command.ts';
import { staleLineText } from './finding.ts';
import { findStale } from './stale.ts';

export const staleCommand: Definition = (command, context) => {
  command
    .description('find what is out of date in CLAUDE.md, AGENTS.md and their imports; exit 1 when anything is')
    .argument('[paths...]', 'folders, or files that an agent always loads (default: this folder)')
    .option('--max-bytes <n>', 'the most that an agent should load at each start', wholeNumber)
    .withAt();
  command.withDryRun().runs<{ maxBytes?: number }>('loopkeeper stale ~/code/shop', async (options, paths: string[]) => {
    const store = await openStore(await openWorkspace(context, options));
    const here = options.home === undefined ? context.cwd : undefined;
    const audit = await findStale(store, { paths, here, maxBytes: options.maxBytes });

    const near = <T extends { file: string }>(item: T): T =>
      item.file.startsWith(context.cwd + path.sep) ? { ...item, file: path.relative(context.cwd, item.file) } : item;
    const [files, cycles, findings] = [audit.files.map(near), audit.cycles.map(near), audit.findings.map(near)];
    const lines = findings.map((finding) => oneLine(staleLineText(finding), 1000));
    present(options, { ...audit, files, cycles, findings }, [
      ...lines,
      ...cycles.map(({ file, line, target }) =>
        oneLine(`${file}:${line}: note: @${target} closes a cycle of imports. Each file is counted once.`),
      ),
      `${findings.length > 0 ? count(findings.length, 'finding') : 'Nothing is stale'} in ${count(files.length, 'file')}. Each start loads ${audit.bytes} bytes, of a budget of ${audit.maxBytes}.`,
    ]);
    if (options.quiet && !options.json) for (const line of lines) context.warn(line);
    if (findings.length > 0) process.exitCode = EXIT.no;
  });
};
