// memory/<date>.md, to which loops add their own sections and an agent may write too.

import path from 'node:path';
import { wallMinute } from './clock.ts';
import { requireMemory } from './memory-folder.ts';
import { appendShared, section } from './shared-file.ts';
import type { Workspace } from './workspace.ts';

/** `2026-03-02`, in the workspace's time zone. */
export const today = ({ now, config }: Workspace): string => wallMinute(now(), config.timezone).slice(0, 10);

export const dailyMemoryFile = (workspace: Workspace): string => path.join(workspace.memory, `${today(workspace)}.md`);

/** `markdown` must already be escaped. The `tags` let `findSections` tell later that it was written. */
export function addToDailyMemory(workspace: Workspace, tags: readonly string[], markdown: string): void {
  requireMemory(workspace);
  if (!workspace.dryRun)
    appendShared(dailyMemoryFile(workspace), today(workspace), section(workspace.now(), tags, markdown));
}
