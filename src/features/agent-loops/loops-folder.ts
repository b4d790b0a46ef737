import fs from 'node:fs';
import path from 'node:path';

export const loopsFolder = (home: string): string => path.join(home, 'loops');
export const loopFile = (home: string, name: string): string => path.join(loopsFolder(home), `${name}.md`);

/** Editors leave files such as `.#triage.md` beside the real one. */
export function loopNames(home: string): string[] {
  if (!fs.statSync(loopsFolder(home), { throwIfNoEntry: false })?.isDirectory()) return [];
  return fs
    .readdirSync(loopsFolder(home))
    .flatMap((file) => /^(?!README\.|[.#_])(.+)\.md$/.exec(file)?.[1] ?? [])
    .sort();
}
