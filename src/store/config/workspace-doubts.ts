import { readText } from '../files.ts';
import { loopFile } from '../loops-folder.ts';
import { configPath, type Workspace } from '../workspace.ts';
import { doubtsIn } from './doubts.ts';
import { frontMatterOf, LOOP_SHAPE } from './loop-file.ts';

/** The values with two readings in the config and in the agent loops, but for a file that has a mistake. */
export function doubtsAbout(workspace: Workspace): string[] {
  const files = Object.entries(workspace.loops).flatMap(([name, { problem }]) =>
    problem ? [] : loopFile(workspace.home, name),
  );
  return [
    ...doubtsIn(workspace.configSource ?? '', configPath(workspace)),
    ...files.flatMap((file) => doubtsIn(frontMatterOf(readText(file) ?? ''), file, LOOP_SHAPE)),
  ];
}
