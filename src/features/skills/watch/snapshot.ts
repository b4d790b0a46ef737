// state/skills-snapshot.json: the catalog as it was when the last diff had been written down.
import * as z from 'zod/mini';
import { fault } from '../../../base/errors.ts';
import { readBytes, replaceFile } from '../../../base/files.ts';
import { tryJson } from '../../../base/text.ts';
import { statePath, type Workspace } from '../../../config/workspace.ts';
import { skillSchema } from '../skill.ts';

const snapshotSchema = z.object({
  v: z.literal(1),
  /** Counts the snapshots, which tells a diff that is written twice from one that happened twice. */
  revision: z.number(),
  /** Those that have a baseline. */
  sources: z.array(z.string()),
  skills: z.array(skillSchema),
  /** Removed skills that a job mentions, or may. */
  missed: z.array(z.pick(skillSchema, { name: true, aliases: true })),
  /** The warnings that have been given. */
  warned: z.array(z.string()),
});

export type SkillSnapshot = z.output<typeof snapshotSchema>;

const fileOf = (workspace: Workspace): string => statePath(workspace, 'skills-snapshot.json');

export function readSnapshot(workspace: Workspace): SkillSnapshot {
  const bytes = readBytes(fileOf(workspace));
  if (!bytes) return { v: 1, revision: 0, sources: [], skills: [], missed: [], warned: [] };
  const { data } = snapshotSchema.safeParse(tryJson(bytes.toString()));
  if (data) return data;
  // Starting afresh unasked would swallow whatever has changed since.
  throw fault(`${fileOf(workspace)} is damaged. Restore it from a backup, or delete it to take a new baseline.`);
}

export function saveSnapshot(
  workspace: Workspace,
  before: SkillSnapshot,
  next: Omit<SkillSnapshot, 'v' | 'revision'>,
): void {
  const text = (snapshot: SkillSnapshot): string => `${JSON.stringify(snapshotSchema.parse(snapshot), null, 2)}\n`;
  if (workspace.dryRun || text({ ...before, ...next }) === text(before)) return;
  replaceFile(fileOf(workspace), text({ ...before, ...next, revision: before.revision + 1 }));
}
