// Our pages in gbrain's terms.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { inertJson } from '../../../../base/markdown.ts';
import { sha256 } from '../../../../base/text.ts';
import type { BrainPage } from '../brain.ts';

/** Keeps our pages apart, so that none of the operator's is ever replaced or deleted. */
const PREFIX = 'loopkeeper/';

export const isOurs = (slug: string): boolean => slug.startsWith(PREFIX);

/** A slug that gbrain's own rules leave as it is. The hash tells apart names that differ only in what was dropped. */
export function slugOf(name: string): string {
  const words = name.toLowerCase().match(/[a-z\d]+/g) ?? [];
  return PREFIX + [...words.join('-').slice(-80).split('-').filter(Boolean), sha256(name).slice(0, 8)].join('-');
}

/**
 * Lends `use` a temporary folder with copies of the pages, so that gbrain never learns where the originals are. Each
 * gets our own front matter: a note's could be invalid, or could name another page's slug.
 */
export async function withCopies<T>(pages: readonly BrainPage[], use: (folder: string) => Promise<T>): Promise<T> {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'loopkeeper-gbrain-'));
  try {
    fs.mkdirSync(path.join(folder, PREFIX));
    for (const { name, text } of pages) {
      fs.writeFileSync(path.join(folder, `${slugOf(name)}.md`), `---\ntitle: ${inertJson(name)}\n---\n\n${text}\n`);
    }
    return await use(folder);
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}
