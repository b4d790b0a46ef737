// Which files a model may see: those inside the loop's `read` folders, wherever links lead, and never a secret.

import fs from 'node:fs';
import path from 'node:path';
import { refusal } from '../../../base/errors.ts';
import { isInside, realPath, resolvePath } from '../../../base/files.ts';
import { secretsPath, statePath, type Workspace } from '../../../config/workspace.ts';
import type { Loop } from '../definition.ts';

const SECRET_FOLDER = /^\/(proc|sys|dev)(\/|$)|\/\.(ssh|gnupg|aws|kube|docker|password-store)(\/|$)/;
const SECRET_FILE =
  /^(\.env(rc)?(\.(?!example$|sample$).*)?|.*\.(env|pem|key|p12|pfx|jks|kdbx)|id_(rsa|dsa|ecdsa|ed25519).*|\.(netrc|npmrc|pypirc|pgpass|git-credentials)|\.?credentials(\.\w+)?|auth-profiles\.json)$/i;

export const isNamedAsSecret = (file: string): boolean =>
  SECRET_FOLDER.test(file) || SECRET_FILE.test(path.basename(file));

export type Bounds = {
  roots: string[];
  /** The real path of what the model named. Throws when it may not be seen. */
  resolve(given: string): string;
  /** The same for a path that was found by walking, or undefined. */
  admit(file: string): string | undefined;
  /** Whether a path that was found by walking is a link that leads out. */
  leadsOut(file: string): boolean;
  /** A path as the model should write it. */
  show(file: string): string;
};

export function boundsOf(workspace: Workspace, { read, cwd }: Loop): Bounds {
  const roots = read.map((folder) => realPath(resolvePath(folder, cwd, workspace.env)));
  const [base, state] = [realPath(cwd), realPath(statePath(workspace))];
  const envFile = fs.statSync(secretsPath(workspace), { throwIfNoEntry: false });

  function isSecret(file: string): boolean {
    if (isNamedAsSecret(file)) return true;
    // state/ has the signing key, parked conversations and a copy of the config. The ledgers have a tool of their own.
    if (isInside(file, state) && !isInside(file, path.join(state, 'logs'))) return true;
    const stats = envFile && fs.existsSync(file) ? fs.statSync(file) : undefined;
    return stats !== undefined && stats.ino === envFile?.ino && stats.dev === envFile.dev;
  }

  const isAllowed = (real: string): boolean => roots.some((root) => isInside(real, root));
  return {
    roots,
    resolve(given) {
      const named = resolvePath(given, cwd, workspace.env);
      const real = realPath(named);
      if (!isAllowed(real)) throw refusal(`That path is outside what this loop may read: ${read.join(', ')}.`);
      if (isSecret(real) || isSecret(named)) throw refusal('That path holds secrets, so no loop may read it.');
      return real;
    },
    admit(file) {
      const real = realPath(file);
      return isAllowed(real) && !isSecret(real) && !isSecret(file) ? real : undefined;
    },
    leadsOut: (file) => !isAllowed(realPath(file)),
    show: (file) => (isInside(file, base) ? path.relative(base, file) || '.' : file),
  };
}
