import { resolvePath } from '../../base/paths.ts';
import type { Workspace } from '../../config/workspace.ts';
import type { Host } from './host.ts';
import { openClawCli } from './openclaw/cli.ts';
import { openClawFiles } from './openclaw/files.ts';

/** The host that the config names, if any. Nothing is called until it is asked something. */
export function configuredHost(workspace: Workspace, signal?: AbortSignal): Host | undefined {
  const { command, dir } = workspace.config.hosts?.openclaw ?? {};
  if (command) return openClawCli(command, workspace, signal);
  return dir ? openClawFiles(resolvePath(dir, workspace.home, workspace.env), workspace.warn) : undefined;
}
