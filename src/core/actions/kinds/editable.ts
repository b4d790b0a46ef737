// Which files an action may edit.
import fs from 'node:fs';
import path from 'node:path';
import { codeOf } from '../../../base/errors.ts';
import { ifPresent, isText, MB } from '../../../base/files.ts';
import { isInside, realPath } from '../../../base/paths.ts';
import { configPath, locate, secretsPath, statePath, type Workspace } from '../../../config/workspace.ts';
import { loopsFolder } from '../../../features/agent-loops/loops-folder.ts';
import { dimensionsOf } from '../../../features/equilibrium/dimensions.ts';
import { proposalsFile } from '../blocks.ts';

export const LARGEST_FILE = MB;

/** Wherever they are: secrets, keys, another workspace's controls, and what makes git run a program. */
const BARRED_NAME =
  /^(\.env(rc|\..*)?|\.auto-disabled.*|loopkeeper\.yaml|\.netrc|id_(rsa|dsa|ecdsa|ed25519).*|.*\.(pem|key|p12|pfx))$/;
const BARRED_FOLDER = /\/\.(ssh|gnupg|aws|git)(\/|$)/;

/** Where names ignore case, another spelling is the same file. */
export const folded = (file: string): string => file.normalize().toLowerCase();

function isBarred(workspace: Workspace, file: string): boolean {
  const loops = loopsFolder(workspace.home);
  const ours = [
    configPath(workspace),
    secretsPath(workspace),
    statePath(workspace),
    proposalsFile(workspace),
    path.join(workspace.home, 'keys'),
    loops,
    // These move the gates, and a diff would copy private figures into the action log.
    ...dimensionsOf(workspace.config).flatMap(([, { file: signal }]) => (signal ? locate(workspace, signal) : [])),
    // A loop may be a link to a file that is kept elsewhere.
    ...(ifPresent(() => fs.readdirSync(loops)) ?? []).map((name) => path.join(loops, name)),
  ];
  const name = folded(file);
  return (
    BARRED_NAME.test(path.basename(name)) ||
    BARRED_FOLDER.test(name) ||
    ours.some((own) => isInside(name, folded(realPath(own))))
  );
}

/** The bytes at a real path, null when nothing is there, or why no action may touch it. */
export function readEditable(workspace: Workspace, file: string): Buffer | null | string {
  try {
    if (isBarred(workspace, file)) return `no action may edit ${file}: it holds config, secrets, keys or records`;
    const stats = fs.lstatSync(file, { throwIfNoEntry: false });
    if (realPath(file) !== file || stats?.isSymbolicLink()) return `${file} now leads through a symbolic link`;
    if (!stats) return null;
    if (!stats.isFile()) return `${file} is not a plain file`;
    if (stats.nlink > 1) return `${file} has other hard links, which an edit would part from it`;
    if (stats.size > LARGEST_FILE) return `${file} is over ${LARGEST_FILE / MB} MB`;
    const bytes = fs.readFileSync(file);
    return isText(bytes) ? bytes : `${file} is not UTF-8 text`;
  } catch (error) {
    if (!codeOf(error)) throw error;
    return `${file} cannot be read (${codeOf(error)})`;
  }
}
