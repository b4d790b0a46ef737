import fs from 'node:fs';
import path from 'node:path';
import { dateAt } from '../../base/clock.ts';
import { fault } from '../../base/errors.ts';
import { readText, replaceFile } from '../../base/files.ts';
import { appendShared, findSections, markedSection, readShared, splitLines } from '../../base/shared-file.ts';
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

// memory/<date>.md, to which loops add their own sections and an agent may write too.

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
