// memory/<date>.md, to which loops add their own sections and an agent may write too.

import path from 'node:path';
import { dateAt } from '../../base/dates.ts';
import { appendShared, findSections, markedSection, readShared, splitLines } from '../../base/shared-file.ts';
import type { Workspace } from '../../config/workspace.ts';
import { requireMemory } from './memory-folder.ts';

/** `2026-03-02`, in the workspace's time zone. */
export const today = ({ now, config }: Workspace): string => dateAt(now(), config.timezone);

export const dailyMemoryFile = (workspace: Workspace): string => path.join(workspace.memory, `${today(workspace)}.md`);

/** `markdown` must already be escaped. The `tags` let `dailyMemoryTags` tell later that it was written. */
export function addToDailyMemory(workspace: Workspace, tags: readonly string[], markdown: string): void {
  requireMemory(workspace);
  if (!workspace.dryRun)
    appendShared(dailyMemoryFile(workspace), today(workspace), markedSection(workspace.now(), tags, markdown));
}

/** The tags of every section that today's memory has. */
export const dailyMemoryTags = (workspace: Workspace): string[] =>
  findSections(splitLines(readShared(dailyMemoryFile(workspace)))).flatMap(({ tags }) => tags);
