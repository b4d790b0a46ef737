// Our pages in gbrain's terms, and reading what it prints. It exits 0 after many failures, so the answer is what counts.

import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fault } from '../../../../base/errors.ts';
import { count } from '../../../../base/format.ts';
import { inertJson } from '../../../../base/markdown.ts';
import { isRecord, oneLine, scalarText, sha256, tryJson } from '../../../../base/text.ts';
import type { Anomaly, BrainPage } from '../brain.ts';

export type GbrainFields = Record<string, unknown>;

/** Some commands print progress ahead of their JSON. */
export const gbrainAnswerIn = (stdout: string): unknown =>
  tryJson(stdout) ?? tryJson(stdout.slice(stdout.search(/^(?:\{|\[\s*[{\]])/m)));

export const textOfAnswer = (fields: GbrainFields, key: string): string => scalarText(fields[key]) ?? '';

/** Why `import` left pages out, by name. Its `skipped` counts these with the unchanged: only stderr tells them apart. */
export function refusalsIn(answer: GbrainFields, stderr: string, pages: readonly BrainPage[]): Map<string, string> {
  const names = new Map(pages.map(({ name }) => [`${slugOf(name)}.md`, name]));
  const refusals = new Map<string, string>();
  for (const [, file = '', why = ''] of stderr.matchAll(/^\s*(?:Warning: )?skipped (\S+): (.*)$/gim)) {
    const name = names.get(file);
    if (name) refusals.set(name, why);
  }
  const seen = Number(answer.imported) + Number(answer.skipped);
  if (seen !== pages.length || Number(answer.errors) > refusals.size) {
    throw fault(
      `gbrain import did not account for all of ${count(pages.length, 'page')}: ${oneLine(JSON.stringify(answer), 200)}. They will be offered again.`,
    );
  }
  return refusals;
}

export function anomaliesIn(checks: readonly GbrainFields[]): Anomaly[] {
  const ailing = checks.filter(({ status }) => status === 'warn' || status === 'fail' || status === 'error');
  // Without its database the doctor skips most checks, which would look like a cure and then like a relapse.
  if (ailing.some(({ name }) => name === 'connection')) {
    throw fault('gbrain doctor could not open the brain. If "gbrain serve" is running, it holds the database.');
  }
  return ailing.map((check) => ({
    key: `gbrain ${textOfAnswer(check, 'name')} ${check.status}`,
    message: `gbrain's check ${textOfAnswer(check, 'name')} ${check.status === 'warn' ? 'warns' : 'fails'}: ${textOfAnswer(check, 'message')}`,
    mild: check.status === 'warn' || undefined,
  }));
}

const COUNTS = { pages: 'page_count', chunks: 'chunk_count', embedded: 'embedded_count', links: 'link_count' };

export const countsIn = (answer: GbrainFields): Record<string, number> =>
  Object.fromEntries(Object.entries(COUNTS).map(([ours, theirs]) => [ours, Number(answer[theirs]) || 0]));

export const isList = (value: unknown): value is GbrainFields[] => Array.isArray(value) && value.every(isRecord);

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
