import { readText } from '../../base/files.ts';
import { doubtsIn } from '../../config/doubts.ts';
import { configPath, type Workspace } from '../../config/workspace.ts';
import { FRONT_MATTER } from '../agent-loops/config.ts';
import { frontMatterOf } from '../agent-loops/loop-file.ts';
import { agentLoop, loadedLoops, loopFile } from '../agent-loops/loops-folder.ts';

/** The values with two readings in the config and in the agent loops, but for a file that has a mistake. */
export async function doubtsAbout(workspace: Workspace): Promise<string[]> {
  const files = loadedLoops(workspace).flatMap((name) =>
    agentLoop(workspace, name)?.problem ? [] : loopFile(workspace.home, name),
  );
  return [
    ...doubtsIn(workspace.configSource ?? '', configPath(workspace), await workspace.features.configSchema()),
    ...files.flatMap((file) => doubtsIn(frontMatterOf(readText(file) ?? ''), file, FRONT_MATTER)),
  ];
}
