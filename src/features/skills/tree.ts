// Finding skills and their files on disk. Links are followed, and a circle of them ends.
import fs from 'node:fs';
import path from 'node:path';
import { codeOf, fault } from '../../base/errors.ts';
import { isInside } from '../../base/files.ts';
import { SKILL_FILE } from './skill.ts';

/** Collections sort their skills into folders, but a source that is a whole disk must not be searched to the bottom. */
const DEEPEST = 4;

/** What version control, editors and running a helper leave behind. */
const LITTER = /^(\.git|\.venv|node_modules|__pycache__|\.DS_Store|Thumbs\.db|\..*\.(sw[op]|tmp)|.*~)$/;

/** Undefined for what is not there, as for a link that leads nowhere. */
export function statOf(file: string): fs.Stats | undefined {
  try {
    return fs.statSync(file);
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes(codeOf(error))) return undefined;
    throw error;
  }
}

const entriesOf = (folder: string): string[] =>
  fs
    .readdirSync(folder)
    .filter((name) => !LITTER.test(name))
    .sort()
    .map((name) => path.join(folder, name));

/** The folders at or under `root` that hold a SKILL.md. It throws if any part cannot be searched. */
export function findSkillFolders(root: string): { folders: string[]; deadLinks: string[] } {
  if (!statOf(root)?.isDirectory()) throw fault(`${root} is not ${statOf(root) ? 'a folder' : 'there'}`);
  const folders: string[] = [];
  const deadLinks: string[] = [];
  function search(folder: string, above: string[]): void {
    const real = fs.realpathSync(folder);
    if (above.includes(real)) return;
    if (statOf(path.join(folder, SKILL_FILE))?.isFile()) return void folders.push(folder);
    if (above.length === DEEPEST) return;
    for (const entry of entriesOf(folder).filter((each) => !path.basename(each).startsWith('.'))) {
      const stats = statOf(entry);
      if (!stats) deadLinks.push(entry);
      else if (stats.isDirectory()) search(entry, [...above, real]);
    }
  }
  search(root, []);
  return { folders, deadLinks };
}

/** A skill's regular files, relative to its folder. A link is followed if `follow` accepts where it really leads. */
export function filesOf(skillFolder: string, follow: (real: string, link: string) => boolean = () => true): string[] {
  function walk(folder: string, above: string[]): string[] {
    return entriesOf(folder).flatMap((entry) => {
      const stats = statOf(entry);
      if (!stats) return [];
      const real = fs.realpathSync(entry);
      if (above.some((each) => isInside(each, real)) || !follow(real, entry)) return [];
      if (stats.isDirectory()) return walk(entry, [...above, real]);
      return stats.isFile() ? [path.relative(skillFolder, entry)] : [];
    });
  }
  return walk(skillFolder, [fs.realpathSync(skillFolder)]);
}
