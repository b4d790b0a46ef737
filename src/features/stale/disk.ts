// Looking at paths that prose names. A name that is too long, a loop of links or a closed folder all mean that there is
// nothing to read, so nothing here throws.
import fs from 'node:fs';

export function statIfPresent(file: string): fs.Stats | undefined {
  try {
    return fs.statSync(file);
  } catch {
    return undefined;
  }
}

export function folderEntries(folder: string): fs.Dirent[] {
  try {
    return fs.readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
