// The embedded brain's doctor: duplicates, oversized notes and dead links.
import fs from 'node:fs';
import path from 'node:path';
import { unescape as decodePercents } from 'node:querystring';
import { some } from '../../../base/format.ts';
import { groupBy } from '../../../base/lists.ts';
import { blocksIn, isProse, linkSpans, withoutCode } from '../../../base/markdown-parser.ts';
import type { Database } from '../../../ledger/sqlite.ts';
import type { Anomaly, PageKind } from './brain.ts';

/** About 12,000 tokens, which an agent pays each time it reads the note. */
const LARGEST_NOTE_BYTES = 50_000;

type Row = { name: string; kind: PageKind; bytes: number; gist: string | null; links: string };

function duplicates(rows: readonly Row[]): Anomaly[] {
  return [...groupBy(rows, ({ gist }) => gist ?? '')]
    .filter(([gist, twins]) => gist && twins.length > 1)
    .map(([gist, twins]) => {
      const names = twins.map(({ name }) => name);
      return { key: `duplicate ${gist}`, message: `Duplicate notes: ${some(names, 4)} say the same. Keep one.` };
    });
}

function oversized(rows: readonly Row[]): Anomaly[] {
  return rows
    .filter(({ kind, bytes }) => kind !== 'events' && kind !== 'chat' && bytes > LARGEST_NOTE_BYTES)
    .map(({ name, bytes }) => ({
      key: `oversized ${name}`,
      message: `Oversized note: ${name} has ${Math.ceil(bytes / 1000)} kB, over ${LARGEST_NOTE_BYTES / 1000} kB. Split or shorten it.`,
    }));
}

/** `[[Retry Policy]]` finds `ops/retry-policy.md`. */
const wikiName = (file: string): string =>
  path
    .basename(file)
    .toLowerCase()
    .replace(/\.md$/, '')
    .replace(/[\s_]+/g, '-');

function deadLinks(rows: readonly Row[], files: ReadonlyMap<string, string>): Anomaly[] {
  const wikiNames = new Set([...files.keys()].map(wikiName));
  function leadsSomewhere(from: string, { form, target }: Link): boolean {
    if (form === 'wiki' && wikiNames.has(wikiName(target))) return true;
    const file = path.resolve(path.dirname(from), target);
    return fs.existsSync(file) || fs.existsSync(`${file}.md`);
  }
  return rows.flatMap(({ name, links }) => {
    const from = files.get(name);
    return (JSON.parse(links) as Link[])
      .filter((link) => from !== undefined && !leadsSomewhere(from, link))
      .map(({ target }) => ({
        key: `dead-link ${name} ${target}`,
        message: `Dead link: ${name} links to ${target}, which does not exist. Mend or remove the link.`,
      }));
  });
}

export function examinePages(db: Database, files: ReadonlyMap<string, string>): Anomaly[] {
  const rows = db.prepare('SELECT name, kind, bytes, gist, links FROM pages ORDER BY name').all() as Row[];
  return [...duplicates(rows), ...oversized(rows), ...deadLinks(rows, files)];
}

/** A `wiki` link names a note in any folder. A `path` is relative to the note that holds it. */
type Link = { form: 'wiki' | 'path'; target: string };

const WIKI_LINK = /(?<![!\\])\[\[([^[\]|#\\]+)(?:\\?[|#][^[\]]*)?\]\]/g;

/** An address, or a path from some root that only the note's reader knows. */
const ELSEWHERE = /^(?:[a-z][a-z\d+.-]*:|[/~])/i;

/** A note's links to other files, each once. */
export function linksIn(text: string): Link[] {
  if (!text.includes('[')) return [];
  const lines = text.split(/\r\n?|\n/);
  const prose = blocksIn(lines)
    .filter(isProse)
    .map(({ first, end }) => lines.slice(first, end).join('\n'));
  // `[[ -f x ]]` is shell.
  const wiki = prose
    .flatMap((each) => [...withoutCode(each).matchAll(WIKI_LINK)])
    .flatMap(([, target = '']) => (/^\s/.test(target) ? [] : [target.trim()]));
  const paths = prose
    // `handlers[i](event)` is code.
    .flatMap((each) => linkSpans(each).filter(({ from }) => !/\w/.test(each[from - 1] ?? '')))
    .map(({ value }) => decodePercents(value.replace(/[#?].*/s, '')))
    .filter((target) => target && !ELSEWHERE.test(target));
  return [
    ...[...new Set(wiki)].map((target): Link => ({ form: 'wiki', target })),
    ...[...new Set(paths)].map((target): Link => ({ form: 'path', target })),
  ];
}
