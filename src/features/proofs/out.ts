// Where a proof may be written. A slip in the name must not cost the record that it is about.
import fs from 'node:fs';
import path from 'node:path';
import { usageError } from '../../base/errors.ts';
import { readRange } from '../../base/files.ts';
import { isInside, realPath, resolvePath } from '../../base/paths.ts';
import { statePath, type Workspace } from '../../config/workspace.ts';

const isProof = (file: string): boolean => /^\{\s*"format":\s*"loopkeeper-/.test(readRange(file, 0, 64).toString());

/** The path for `--out`. `since` may name the checker's kept copy of a checkpoint. */
export function placeForProof(workspace: Workspace, out: string, since?: string): string {
  const resolved = (name: string): string => resolvePath(name, workspace.cwd, workspace.env);
  const file = resolved(out);
  const [stats, real, state] = [
    fs.statSync(file, { throwIfNoEntry: false }),
    realPath(file),
    realPath(statePath(workspace)),
  ];
  if (stats && !stats.isFile()) throw usageError(`--out needs the name of a plain file, and ${file} is not one.`);
  if (realPath(path.dirname(file)) === state && file.endsWith('.jsonl'))
    throw usageError(`--out cannot be ${file}, which is the name of a ledger. Choose another.`);
  const precious = [realPath(workspace.home), state, ...(since ? [realPath(resolved(since))] : [])];
  if (stats?.size && precious.some((place) => isInside(real, place)) && !isProof(file))
    throw usageError(`--out would replace ${file}, which is not a proof. Choose another name, or delete it first.`);
  return file;
}
