// Artifacts: files, which are hashed as they are attached, and references such as a URL.
import fs from 'node:fs';
import { usageError } from '../../base/errors.ts';
import { MB, resolvePath } from '../../base/files.ts';
import { sha256 } from '../../base/text.ts';
import type { Workspace } from '../../config/workspace.ts';
import type { Artifact } from './ledger.ts';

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
