// The list by which a whole backup is known. Format 1 has only `at`, `workspace`, `madeBy` and `files`.
import path from 'node:path';
import * as z from 'zod/mini';
import type { Result } from '../../base/errors.ts';
import { readBytes } from '../../base/files.ts';
import { oneLine, tryJson } from '../../base/text.ts';
import { belongs, MANIFEST, mayBeLink } from './scope.ts';

export const UPKEEP = 'workspace-upkeep';

export const BACKUP_NAME = /^backup-\d{8}T\d{9}-[0-9a-f]{6}$/;

const size = z.int().check(z.nonnegative());
const backupName = z.string().check(z.regex(BACKUP_NAME));
const listOf = <T extends z.ZodMiniType>(item: T) => z._default(z.array(item), () => []);

const entry = z.object({
  path: z.string(),
  bytes: size,
  sha256: z.string(),
  /** A pause counts from its file's time, and git keeps no times. */
  modifiedAt: z.iso.datetime(),
  executable: z.optional(z.literal(true)),
  /** It is stored in parts, cut as if it began at this offset. */
  partsFrom: z.optional(size),
  /** How many secrets were masked in it. */
  masked: z.optional(z.int()),
});

/** Where a workspace lay. `folder` tells its state folder from any other, and outlasts a rename. */
const origin = z.object({ host: z.string(), home: z.string(), folder: z.string() });

const manifest = z.object({
  format: z.literal([1, 2]),
  at: z.iso.datetime(),
  /** The hash of the run ledger's first line. A workspace shares it with its copies, and loses it when it is wiped. */
  workspace: z.string(),
  origin: z.optional(origin),
  /** The run that made the backup, which the ledger in it still has open. */
  madeBy: z.optional(z.object({ run: z.string(), durationMs: z.number() })),
  /** The config's `memory`, since the config may be withheld. */
  memory: z.optional(z.string()),
  files: z.array(entry),
  links: listOf(z.object({ path: z.string(), target: z.string().check(z.regex(/^[^\0]+$/)) })),
  /** The empty ones. */
  folders: listOf(z.string()),
  /** The files that were left out for a secret. */
  withheld: listOf(z.string()),
  /** Whether there was a `.env` by which to recognise them. */
  hadEnv: z.optional(z.literal(true)),
  /** The ledgers that failed `verify`, and the last backup or commit in which none did. */
  damaged: listOf(z.string()),
  lastSound: z.optional(z.union([backupName, z.string().check(z.regex(/^[0-9a-f]{40,64}$/))])),
  /** The backups beside it of which it is the successor. */
  follows: listOf(backupName),
  /** Those of them that stay for memory that has been lost, and whether this is the first backup after such a loss. */
  keeps: listOf(backupName),
  shrunk: z.optional(z.literal(true)),
});

export type BackupFile = z.output<typeof entry>;
export type Origin = z.output<typeof origin>;
export type Manifest = z.output<typeof manifest>;

export function parseManifest(text: string): Result<Manifest> {
  const { data } = manifest.safeParse(tryJson(text));
  if (!data) return { problem: `its ${MANIFEST} is damaged, or needs a newer loopkeeper` };
  const stray =
    [...data.files.map((file) => file.path), ...data.folders].find((name) => !belongs(name)) ??
    data.links.find((link) => !mayBeLink(link.path))?.path;
  if (stray === undefined) return { value: data };
  return { problem: `it lists ${oneLine(stray, 200)}, which has no place in a backup` };
}

export function readManifest(folder: string): Result<Manifest> {
  const bytes = readBytes(path.join(folder, MANIFEST));
  return bytes ? parseManifest(bytes.toString()) : { problem: `it has no ${MANIFEST}, so it was never finished` };
}
