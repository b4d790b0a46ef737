// Telling where a path really leads.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { Env } from './secrets/env-file.ts';

/** An absolute path without symbolic links, whether or not its last parts exist. A link to nothing stays as it is. */
export function realPath(file: string): string {
  try {
    return fs.realpathSync.native(file);
  } catch {
    return path.join(realPath(path.dirname(file)), path.basename(file));
  }
}

/** Whether `file` is `folder` or lies under it. Give both as real paths. */
export const isInside = (file: string, folder: string): boolean => `${file}/`.startsWith(folder.replace(/\/?$/, '/'));

/** Resolves a path as a person writes it: `~/x`, absolute, or relative to `base`. */
export function resolvePath(given: string, base: string, env: Env): string {
  return path.resolve(base, /^~(\/|$)/.test(given) ? homeOf(env) + given.slice(1) : given);
}

export const homeOf = (env: Env): string => env.HOME || os.homedir();

/** A folder and those above it, from the root down. */
export const ancestry = (folder: string): string[] =>
  folder === path.dirname(folder) ? [folder] : [...ancestry(path.dirname(folder)), folder];
