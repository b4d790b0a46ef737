import fs from 'node:fs';
import { fault } from '../../base/errors.ts';
import { readText, replaceFile } from '../../base/files.ts';
import { statePath, type Workspace } from '../../config/workspace.ts';

/**
 * Call this before writing to memory or copying it. A configured folder that was there before and is gone has probably
 * been unmounted, and a new, empty one would pass for it: in the brain, and in every backup from then on.
 */
export function requireMemory(workspace: Workspace): void {
  const { config, memory, dryRun } = workspace;
  if (config.memory === undefined) return;
  const seenFile = statePath(workspace, 'memory.seen');
  const wasSeen = readText(seenFile) === memory;
  if (!fs.existsSync(memory)) {
    if (wasSeen) throw fault(`The memory folder ${memory} is missing. Mount or create it.`);
  } else if (!wasSeen && !dryRun) replaceFile(seenFile, memory);
}
