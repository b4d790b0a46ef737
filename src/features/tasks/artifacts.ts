// Artifacts, which are hashed files or references such as a URL, and the sign-off that covers those of a plan.
import fs from 'node:fs';
import { usageError } from '../../base/errors.ts';
import { MB, resolvePath } from '../../base/files.ts';
import { sha256 } from '../../base/text.ts';
import type { Workspace } from '../../config/workspace.ts';
import type { Artifact, Task } from './ledger.ts';
import type { SignOff } from './rules.ts';
import { artifactsByState, type Trail } from './trail.ts';

const LARGEST_FILE = 16 * MB;

const looksLikeReference = (name: string): boolean => /^[a-z][a-z0-9+.-]+:\S/i.test(name);

/** A file's hash as it is now, or why it has none. */
export function hashOfFile(file: string): { sha256: string } | { problem: string } {
  try {
    const stats = fs.statSync(file, { throwIfNoEntry: false });
    if (!stats) return { problem: 'does not exist' };
    if (!stats.isFile()) return { problem: 'is not a plain file' };
    if (stats.size > LARGEST_FILE) return { problem: `has over ${LARGEST_FILE / MB} MB` };
    return { sha256: sha256(fs.readFileSync(file)) };
  } catch {
    return { problem: 'cannot be read' };
  }
}

export function readArtifact({ cwd, env, redact }: Workspace, name: string): Artifact {
  const file = resolvePath(name, cwd, env);
  // A file such as plan-2026-03-02T10:00.md looks like one too, and a sign-off has to cover what is in it.
  if (looksLikeReference(name) && !fs.existsSync(file)) return { name: redact(name) };
  const found = redact(file) === file ? hashOfFile(file) : { problem: 'has a secret in its name' };
  if ('sha256' in found) return { name, file, ...found };
  throw usageError(
    `The artifact ${redact(file)} ${found.problem}. Give a file, or a reference such as https://… or git:COMMIT.`,
  );
}

/** They are hashed under the write lock, so their number is bounded. */
export const MOST_PLAN_ARTIFACTS = 20;

export const planArtifacts = (trail: Trail): Artifact[] => artifactsByState(trail).PLAN ?? [];

/** The plan's files that have been edited since they were attached, as they are now. */
export function editedPlanFiles(trail: Trail): Artifact[] {
  return planArtifacts(trail).flatMap((artifact) => {
    const now = artifact.file === undefined ? undefined : hashOfFile(artifact.file);
    return now && 'sha256' in now && now.sha256 !== artifact.sha256 ? [{ ...artifact, ...now }] : [];
  });
}

/** The files are read again each time, so that one edited behind the ledger's back is a changed plan too. */
export function planHashOf({ id, round, title, description, plan }: Task, trail: Trail): string {
  const artifacts = planArtifacts(trail).map(({ name, file }) => (file ? [file, hashOfFile(file)] : name));
  return sha256(JSON.stringify([id, round, title, description, plan, artifacts]));
}

export function signOffOf({ needsSignOff }: Task, trail: Trail, planHash: string): SignOff {
  if (!needsSignOff) return 'not-needed';
  const last = trail.findLast((line) => line.type === 'task.signed_off');
  if (!last) return 'missing';
  return last.planHash === planHash ? 'given' : 'stale';
}
