// What a backup may hold, and the list by which a whole one is known.
import path from 'node:path';
import * as z from 'zod/mini';
import { LAST_GOOD_FILE } from '../../store/config/load.ts';
import { readBytes } from '../../store/files.ts';
import { ARCHIVE_NAME } from '../../store/ledger-file.ts';
import { oneLine, tryJson } from '../../store/text.ts';
import { CONFIG_FILE } from '../../store/workspace.ts';

export const UPKEEP = 'workspace-upkeep';
export const MANIFEST = 'backup.json';
export const BRAIN = 'state/brain.db';

/** The folders that are taken with all that is in them, besides memory, which may lie anywhere. */
export const FOLDERS = ['loops', 'reports', 'subagents', 'state/conversations', 'state/repairs'];

const entry = z.object({
  path: z.string(),
  bytes: z.int().check(z.nonnegative()),
  sha256: z.string(),
  /** A pause counts from its file's time, and git keeps no times. */
  modifiedAt: z.iso.datetime(),
  /** How many secrets were masked in it. */
  masked: z.optional(z.int()),
});

const manifest = z.object({
  format: z.literal(1),
  at: z.iso.datetime(),
  /** The hash of the run ledger's first line. It follows a workspace that moves, and not one that was wiped. */
  workspace: z.string(),
  /** The run that made the backup, which the ledger in it still has open. */
  madeBy: z.optional(z.object({ run: z.string(), durationMs: z.number() })),
  files: z.array(entry),
});

export type Entry = z.output<typeof entry>;
export type Manifest = z.output<typeof manifest>;

/** Secrets, logs, locks, former versions and other programs' insides, wherever in a folder they lie. */
export const isNeverCopied = (name: string): boolean =>
  /^(\.git|node_modules|\.env\..*)$|\.(env|log|lock|tmp|bak)$|-(wal|shm)$/i.test(name);

/** A helper's checkout of a repository, whose work is on its branch there. */
export const isWorktree = (file: string): boolean => /^(memory\/)?subagents\/[^/]+\/worktree$/.test(file);

export const isLedger = (file: string): boolean => /^state\/[^/]+\.jsonl$/.test(file);

export const isArchive = (file: string): boolean =>
  ARCHIVE_NAME.test(/^state\/archive\/[^/]+\/([^/]+)$/.exec(file)?.[1] ?? '');

/** Whether a path has a place in a backup. Both ends ask, so a restore writes nothing that a backup would not hold. */
export function belongs(file: string): boolean {
  const parts = file.split('/');
  const [top = '', name = ''] = parts;
  if (parts.some((part) => /^\.{0,2}$|\0/.test(part))) return false;
  if (parts.length === 1) return top === CONFIG_FILE || /^\.auto-disabled(\..+)?$/.test(top);
  if (['memory', ...FOLDERS].some((folder) => file.startsWith(`${folder}/`))) return !parts.some(isNeverCopied);
  const isState = /^state\/([^/]+\.jsonl?|watchdog\.tick|journal\.cursor)$/.test(file);
  return file === BRAIN || isArchive(file) || (isState && name.toLowerCase() !== LAST_GOOD_FILE);
}

/** The manifest in a text, or what is wrong with it. */
export function parseManifest(text: string): Manifest | string {
  const { data } = manifest.safeParse(tryJson(text));
  if (!data) return `its ${MANIFEST} is damaged, or needs a newer loopkeeper`;
  const stray = data.files.find((file) => !belongs(file.path));
  return stray ? `it lists ${oneLine(stray.path, 200)}, which has no place in a backup` : data;
}

export function readManifest(folder: string): Manifest | string {
  const bytes = readBytes(path.join(folder, MANIFEST));
  return bytes ? parseManifest(bytes.toString('utf8')) : `it has no ${MANIFEST}, so it was never finished`;
}
