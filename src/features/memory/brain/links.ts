import { unescape as decodePercents } from 'node:querystring';
import { blocksIn, isProse, linkSpans, withoutCode } from '../../../base/markdown-parser.ts';

/** A `wiki` link names a note in any folder. A `path` is relative to the note that holds it. */
export type Link = { form: 'wiki' | 'path'; target: string };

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
