// Finding the files that belong in the brain, without reading them.
import fs from 'node:fs';
import path from 'node:path';
import { dateAt, readTime } from '../../base/clock.ts';
import { codeOf, messageOf } from '../../base/errors.ts';
import { ifPresent, resolvePath } from '../../base/files.ts';
import { statePath, type Workspace } from '../../config/workspace.ts';
import { proposalsFile } from '../../core/actions/blocks.ts';
import type { Anomaly, PageKind } from '../memory/brain/brain.ts';
import { isOwnDigest } from '../memory/brain/retention.ts';

export const MEMORY = 'memory';

export type DreamSource = {
  name: string;
  file: string;
  kind: PageKind;
  date: string;
  stamp: string;
  changedAt: number;
};

/** A file or folder that could not be read. What the brain has from it stays. */
export type SourceGap = Anomaly & { name: string };

const MARKDOWN = /\.(?:md|markdown)$/i;
const EVENTS = /^events\b.*\.jsonl$/i;
const CHAT = /(?:^|\/)chats?(?:\/|[-_]\d)/i;

export function gap(name: string, error: unknown): SourceGap {
  const why = codeOf(error) === 'ENOENT' ? 'it does not exist' : messageOf(error).replace(/\.$/, '');
  return { name, key: `unreadable ${name}`, message: `Unreadable: ${name} was not taken in: ${why}.` };
}

function kindInMemory(name: string, dated: boolean): PageKind {
  if (EVENTS.test(path.basename(name))) return 'events';
  return CHAT.test(name) ? 'chat' : dated ? 'memory' : 'note';
}

export function findSources(workspace: Workspace): { sources: DreamSource[]; gaps: SourceGap[] } {
  const zone = workspace.config.timezone;
  const real = (file: string): string => ifPresent(() => fs.realpathSync(file)) ?? file;
  const sources = new Map<string, DreamSource>();
  const gaps: SourceGap[] = [];
  const visited = new Set([real(statePath(workspace)), real(proposalsFile(workspace))]);

  function addFile(name: string, file: string, stat: fs.Stats, inMemory: boolean): void {
    if (isOwnDigest(path.basename(file)) || sources.has(name)) return;
    const [named] = /\d{4}-\d\d-\d\d/.exec(path.basename(file)) ?? [];
    const dated = named !== undefined && readTime(named, zone) !== undefined;
    sources.set(name, {
      name,
      file,
      kind: inMemory ? kindInMemory(name, dated) : 'document',
      date: dated ? named : dateAt(stat.mtimeMs, zone),
      // A copy can bring its own mtime, and never its own ctime.
      stamp: `${stat.size} ${stat.mtimeMs} ${stat.ctimeMs}`,
      changedAt: stat.mtimeMs,
    });
  }

  function visit(name: string, file: string, inMemory: boolean): void {
    if (visited.has(file)) return;
    visited.add(file);
    try {
      const stat = fs.statSync(file);
      if (stat.isFile()) addFile(name, file, stat, inMemory);
      // A backup kept inside memory holds a copy of every note.
      else if (fs.existsSync(path.join(file, 'backup.json')) && path.basename(file).startsWith('backup-')) return;
      for (const entry of stat.isDirectory() ? fs.readdirSync(file, { withFileTypes: true }) : []) {
        if (isWanted(entry)) visit(path.join(name, entry.name), path.join(file, entry.name), inMemory);
      }
    } catch (error) {
      if (!codeOf(error)) throw error;
      gaps.push(gap(name, error));
    }
  }

  if (fs.existsSync(workspace.memory)) visit(MEMORY, real(workspace.memory), true);
  for (const given of workspace.config.brain?.documents ?? []) {
    const file = resolvePath(given, workspace.home, workspace.env);
    visit(path.join(given, '.'), fs.existsSync(file) ? real(file) : file, false);
  }
  return { sources: [...sources.values()], gaps };
}

/** Links are left out: an agent can write here, and one could lead to any file of the operator's. */
function isWanted(entry: fs.Dirent): boolean {
  if (entry.name.startsWith('.')) return false;
  if (entry.isDirectory()) return entry.name !== 'node_modules';
  return entry.isFile() && (MARKDOWN.test(entry.name) || EVENTS.test(entry.name));
}
