import { shellWord } from '../../../base/text.ts';
import { findHome } from '../../../config/workspace.ts';
import { initWorkspace } from '../../../core/workspace/init.ts';
import type { Definition } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/command.ts';

export const initCommand: Definition = (command, context) => {
  command.description('set up a workspace').argument('[dir]', 'where (default: as for --home)');
  command.withDryRun().runs('loopkeeper init', (options, dir?: string) => {
    const home = findHome(context, dir ?? options.home);
    const written = initWorkspace(home, options.dryRun ?? false);
    const flag = options.dryRun || findHome(context) === home ? '' : ` --home ${shellWord(home)}`;
    present(options, { home, written }, [
      ...written.map((file) => `${options.dryRun ? 'Would write' : 'Wrote'} ${file}`),
      written.length === 0 && `${home} is already a workspace.`,
      `Wrap a job: loop-run${flag} hello -- echo hello`,
    ]);
  });
};
