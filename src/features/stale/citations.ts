// What a line cites as a file. Prose is full of things that only look like paths, so in doubt this finds none.

import { unescape as decodePercents } from 'node:querystring';
import { blanked, codeSpans, linkSpans, withoutCode } from '../../base/markdown-parser.ts';

/**
 * A `link` has one meaning: a path from its own file. A `mention` may start from anywhere in the project, and an `aside`
 * from another program's folder too.
 */
export type Citation = { path: string; form: 'link' | 'mention' | 'aside'; tentative: boolean };

const EXTENSIONS =
  `md mdx mdc markdown txt rst adoc org json jsonc jsonl json5 yaml yml toml ini cfg conf xml csv tsv sql
  html css scss js jsx mjs cjs ts tsx mts cts vue svelte astro py ipynb rb go rs java kt kts swift c h cc cpp hpp cs
  php sh bash zsh ps1 lua ex exs dart scala zig nix tf proto graphql prisma gradle pdf png svg`.split(/\s+/);

/** `Node.js/Next.js` and `package.json/tsconfig.json` are two names each, and `example.com/a.html` is an address. */
const NO_FOLDER = /^[^./][^/]*\.[a-z]+\//i;

const PLACEHOLDER = [
  /[*?{}<>[\]()$%|=,;:"'`!^&@\\…]|\.\.\./,
  /(^|[/_.-])(foo|bar|baz|qux|xxx+|xyz|path\/to|your|my|some|yyyy|nn+)([/_.-]|$)/i,
  /(^|\/)(name|file|filename|file[_-]name|example|[a-z]+[_-]name)(\/|\.\w+$)/i,
  /(^|\/)((My|Your|Foo|Xxx|New)[A-Z]|[A-Z][a-z]+Name\b)|Xxx/,
  // NAME/, logs/DATE.txt and plan-ID.md, but not docs/API.md.
  /(^|\/)[A-Z][A-Z_]+\/|(^|[/_-])(NAME|DATE|ID|SLUG|TOPIC|N|X)[/_.-]/,
];

/** The sentence does not claim that the file is there now. */
const TENTATIVE_BEFORE =
  /\b(e\.g|for (example|instance)|imagine|suppose|hypothetical\w*|dropped|such as|like|examples?|creat\w+|generat\w+|writes?|written|sav(e|es|ed)|outputs?|produces?|emits?|track|record|append|defaults?|never|(do not|don't) (use|commit|add)|copy|add(ing)?|implement|scaffold|new|if|will|planned|no longer|there is no|not in|instead of|formerly|previously|old|removed|deleted|renamed|moved from|branch(es)?)\b/i;
const TENTATIVE_AFTER =
  /\b(if (it |one )?(exists|present|any|needed|available)|when present|optional|(git-?)?ignored|generated|created|not (yet|exist|committed|tracked)|no longer|removed|deleted|dropped|renamed|planned|branch)\b/i;

/** Under such a heading, or in a list that such a line opens, paths are of files that the reader is to make. */
const RECIPE =
  /^[\W\d]*(?:(?:how )?to |when |if you |steps? (?:to|for) )?(?:add(?:ing)?|creat(?:e|ing)|implement(?:ing)?|mak(?:e|ing) (?:an?|new|your)|writing|scaffold\w*|new \w+)\b/i;

/** Under such a heading, or in a list that such a line opens, paths are of what is gone, unwanted or made up. */
const NOT_HERE =
  /^[\W\d]*(?:(?:what|things|files|paths) (?:to|we|was|were) |recently |for |an? |good |bad )?(?:avoid|dropped|removed|deleted|retired|deprecated|obsolete|anti-?patterns?|don['’]?ts|examples?|illustrations?)\b|\b(?:avoid|dropped|removed|deleted|retired|examples?)\W*$/i;

const OTHER_REPOSITORY = [
  // "the backend repo" and "Related repositories", but not "this repo" or "Repository layout".
  /(?<!\b(?:this|the|our|of|in|a|from|to|at|git|per|is)[ -]|^\W*)\brepo(?:s|sitory|sitories)?\b(?!\/|[ -](?:root|structure|layout|map|overview|pattern|layer))/i,
  /\b(?:upstream|sibling|(?:another|other|separate|external|downstream|consumer|parent) (?:project|codebase|checkout))\b/i,
  /github\.com\/[\w.-]+\/[\w.-]+/,
];

const isElsewhere = (text: string): boolean => OTHER_REPOSITORY.some((pattern) => pattern.test(text));

const POINTS_ON = /\b(see|read|consult|follow|refer to|(described|documented|explained) in)( also| the)?:?\s*\W{0,3}$/i;

const OUTSIDE = /(?<![\w/.])(~|\$\{?[A-Z_]+\}?|\/(etc|opt|srv|usr|var|home|Users))\/[\w./-]+/g;

/** Its sentence names a folder outside the project, or only tells of a tool's hidden folder and sends nobody there. */
function isAside(path: string, sentence: string, before: string): boolean {
  const namesFolder = (sentence.match(OUTSIDE) ?? []).some((each) => !hasKnownExtension(withoutPunctuation(each)));
  return (namesFolder && /^\w.*\//.test(path)) || (/^\.\w/.test(path) && !POINTS_ON.test(before));
}

export const hasKnownExtension = (path: string): boolean =>
  EXTENSIONS.includes(/[^/.]\.(\w+)$/.exec(path)?.[1]?.toLowerCase() ?? '');

export const isPlaceholder = (path: string): boolean => PLACEHOLDER.some((pattern) => pattern.test(path));

const withoutPunctuation = (word: string): string => word.replace(/[.,;:!?)\]*_"'。、，）]+$/, '');

/** `src/a.ts:12`, `src/a.py::test`, `docs/a.md#usage` and `src/a.ts:run()` are all about the file. */
const fileOf = (word: string): string => word.replace(/(?<=\.\w+)[:#].*$/, '');

/** `above` and `below` are the lines around it in its paragraph. `under` are its headings, and the line that opens its list. */
export type Surroundings = { above?: string; below?: string; under?: readonly string[] };

export function citationsIn(line: string, { above = '', below = '', under = [] }: Surroundings = {}): Citation[] {
  const isDetached = under.some((text) => RECIPE.test(text) || NOT_HERE.test(text) || isElsewhere(text));
  const citations: Citation[] = [];
  const links = linkSpans(line);
  for (const { value } of links) {
    const path = decodePercents(value.replace(/[#?].*/, ''));
    // ../../issues is a page of the forge, and a bare word is a placeholder or a wiki's page.
    const isFile = hasKnownExtension(path) || /^(?!\.\.\/\.\.|\/).*\//.test(path);
    if (isFile && !NO_FOLDER.test(path) && !path.startsWith('//') && !isPlaceholder(path))
      citations.push({ path, form: 'link', tentative: false });
  }

  const unlinked = blanked(line, links);
  const spans = codeSpans(unlinked);
  const [plain, plainAbove, plainBelow] = [blanked(unlinked, spans), withoutCode(above), withoutCode(below)];
  const words = [...plain.matchAll(/[^\s|（「、。]+/g)]
    .map(({ 0: word, index }) => ({
      value: withoutPunctuation(word.replace(/^[("'*]+/, '')),
      from: index,
      to: index + word.length,
    }))
    .filter(({ value }) => hasKnownExtension(fileOf(value)));
  for (const { value: code, from, to } of [...spans, ...words]) {
    // Of a command, only the script that it runs is sure to be a file that should exist.
    const path = fileOf(/^(?:(?:(?:ba|z)?sh|node|tsx|python3?|ruby) +|(?=\.\/))(\S+\/\S+)/.exec(code)?.[1] ?? code);
    const [before = '', previous = ''] = `${plainAbove} ${plain.slice(0, from)}`.split(/(?<!e\.g)[.!?]\s/).reverse();
    const after = `${plain.slice(to)} ${plainBelow}`.split(/[.!?]\s/)[0] ?? '';
    const isPath = path.includes('/') ? !NO_FOLDER.test(path) : /^\w.*\.md$/i.test(path) && POINTS_ON.test(before);
    if (!isPath || /\s|^-|\/\//.test(path) || isPlaceholder(path)) continue;
    // The same columns as `before` and `after`, with their code.
    const start = above.length + 1;
    const sentence = `${above} ${unlinked} ${below}`.slice(start + from - before.length, start + to + after.length);
    const form = isAside(path, sentence, before) ? 'aside' : 'mention';
    const isDoubted =
      TENTATIVE_BEFORE.test(before) || TENTATIVE_AFTER.test(after) || isElsewhere(sentence.replace(code, ''));
    const staysElsewhere = isElsewhere(previous) && !/\b(?:here|(?:this|our) (?:repo|project))/i.test(sentence);
    // A recipe still sends its reader to files that are there.
    const tentative = isDoubted || staysElsewhere || (isDetached && !POINTS_ON.test(before));
    citations.push({ path, form, tentative });
  }
  return citations;
}

/** As Claude Code reads them: `@path` at the start of a word, outside code, with `\ ` for a space and no #fragment. */
export function importsIn(line: string): string[] {
  return [...withoutCode(line).matchAll(/(?:^|\s)[*_]{0,2}@((?:[^\s\\]|\\ )+)/g)]
    .map(([, word = '']) => withoutPunctuation(word.replace(/#.*/, '').replaceAll('\\ ', ' ')))
    .filter((path) => /^[\p{L}\d_.~/-]/u.test(path));
}
