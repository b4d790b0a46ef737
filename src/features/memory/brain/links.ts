import { unescape as decodePercents } from 'node:querystring';
import { unfencedLines } from '../../../base/unfenced.ts';

/** A `wiki` link names a note in any folder. A `path` is relative to the note that holds it. */
export type Link = { form: 'wiki' | 'path'; target: string };

const WIKI_LINK = /(?<![!\\])\[\[([^[\]|#\\]+)(?:\\?[|#][^[\]]*)?\]\]/g;
const PATH_LINK = /(?<![\\\w])\[[^[\]]*\]\((?:<([^<>]+)>|((?:[^\s()]|\([^\s()]*\))+))(?: +["'][^)]*)?\)/g;

/** An address, or a path from some root that only the note's reader knows. */
const ELSEWHERE = /^(?:[a-z][a-z\d+.-]*:|[/~])/i;

const withoutCode = (text: string): string =>
  unfencedLines(text)
    .join('\n')
    .replace(/`[^`\n]*`/g, '');

/** A note's links to other files, each once. */
export function linksIn(text: string): Link[] {
  const prose = withoutCode(text);
  // `[[ -f x ]]` is shell.
  const wiki = [...prose.matchAll(WIKI_LINK)].flatMap(([, target = '']) => (/^\s/.test(target) ? [] : [target.trim()]));
  const paths = [...prose.matchAll(PATH_LINK)]
    .map(([, angled, bare = '']) => decodePercents((angled ?? bare).replace(/[#?].*/s, '')))
    .filter((target) => target && !ELSEWHERE.test(target));
  return [
    ...[...new Set(wiki)].map((target): Link => ({ form: 'wiki', target })),
    ...[...new Set(paths)].map((target): Link => ({ form: 'path', target })),
  ];
}
