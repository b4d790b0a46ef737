// Telling where a path really leads.
import fs from 'node:fs';
import path from 'node:path';
import { resolvePath, type Workspace } from '../config/workspace.ts';

/** An absolute path without symbolic links, whether or not its last parts exist. A link to nothing stays as it is. */
export function realPath(file: string): string {
  try {
    return fs.realpathSync.native(file);
  } catch {
    return path.join(realPath(path.dirname(file)), path.basename(file));
  }
}

/** Where a path leads that is written as in the config. */
export const locate = ({ home, env }: Workspace, written: string): string => realPath(resolvePath(written, home, env));

/** Whether `file` is `folder` or lies under it. Give both as real paths. */
export const isInside = (file: string, folder: string): boolean => `${file}/`.startsWith(folder.replace(/\/?$/, '/'));
