// Entries that are listed as open, and point at a proposal that has shipped.
import path from 'node:path';
import { Problem } from '../../base/errors.ts';
import { withoutCode } from '../../base/markdown-parser.ts';
import { citationsIn } from './citations.ts';
import type { StaleLine } from './finding.ts';
import { instructionFrontMatter, type Loaded, type ProseLine, read } from './load.ts';
import { folderEntries, type Project, statIfPresent } from './project.ts';

const OPEN =
  /\b(issues?|problems?|bugs?|to-?dos?|backlog|pending|open|outstanding|unresolved|blockers?|planned|in progress|debt)\b/i;
const CLOSED =
  /(?<!\b(not|n't|until|once|when|be|being|partly|partially)( yet)? )\b(shipped|done|fixed|resolved|closed|completed?|implemented)\b|✅|✔/i;
const SHIPPED = '(shipped|implemented|done|completed?|merged)\\b';

/** A proposal's own word on itself is near its top. Further down, the same word is about one of its parts. */
const HEAD_LINES = 30;

const ACTION_ID = /\b[0-9a-f]{12}\b/g;

/** Gives `applied` or `kept` for an action of the workspace that is in force. */
type ActionLookup = (id: string) => string | undefined;

function isListedAsOpen({ text, headings, isEntry }: ProseLine): boolean {
  const said = withoutCode(text).replace(/\]\([^)]*\)|\S+\/\S+/g, '');
  if (!isEntry || /~~|^\s*\S+ \[x\]/i.test(text)) return false;
  if (/^\s*\S+ \[ \]|\|\W*(open|pending|todo)\W*\|/i.test(said)) return true;
  const heading = headings.findLast((each) => OPEN.test(each) || CLOSED.test(each));
  return heading !== undefined && !CLOSED.test(heading) && !CLOSED.test(said);
}

function saysShipped(file: string): boolean {
  try {
    if (!statIfPresent(file)?.isFile()) return false;
    const { source, prose } = read(file);
    const head = [instructionFrontMatter(source), ...prose.slice(0, HEAD_LINES).map(({ text }) => text)].join('\n');
    const status = /^\W*(?:status|state)\b.*(?:\n.*)?/im.exec(head)?.[0];
    return status === undefined
      ? /^(#.*[[(:—–-] ?|\W*)SHIPPED\b/m.test(head)
      : new RegExp(`^\\W*\\w+\\W+${SHIPPED}`, 'i').test(status);
  } catch (error) {
    // A file that is not text marks nothing as shipped.
    if (error instanceof Problem) return false;
    throw error;
  }
}

/** The proposals in those folders, each by its file's name and by the id that starts it: `P-12` for `P-12-retry.md`. */
export function proposalsIn(folders: readonly string[]): Map<string, string> {
  const files = folders
    .flatMap((folder) => folderEntries(folder).map(({ name }) => path.join(folder, name)))
    .filter((file) => file.endsWith('.md'));
  return new Map(
    files.flatMap((file) => {
      const stem = path.basename(file, '.md').toLowerCase();
      const id = /^[a-z]+-?\d+(?![a-z\d])/.exec(stem) ?? [];
      const names = [`${stem}.md`, ...(/[\d_-]/.test(stem) ? [stem] : []), ...id];
      return names.map((name) => [name, file] as const);
    }),
  );
}

export function shippedButListed(
  { file, prose }: Loaded,
  project: Project,
  proposals: ReadonlyMap<string, string>,
  actionState: ActionLookup,
): StaleLine[] {
  return prose.filter(isListedAsOpen).flatMap(({ line, text }) => {
    const cited = citationsIn(text)
      .map((citation) => project.locate(citation, file))
      .flatMap((found) => (found.is === 'there' ? found.file : []));
    const named = (text.toLowerCase().match(/[\w-]+(\.md)?/g) ?? []).flatMap((word) => proposals.get(word) ?? []);
    const [fact] = [
      ...[...cited, ...named]
        .filter(saysShipped)
        .map((each) => `${path.relative(project.root, each)} is marked as shipped`),
      ...(text.match(ACTION_ID) ?? []).flatMap((id) => {
        const state = actionState(id);
        return state ? `the action ${id} has been ${state}` : [];
      }),
    ];
    const message = `This is listed as open, but ${fact}. Remove it, or say what is left.`;
    return fact ? { class: 'shipped_but_listed', file, line, message } : [];
  });
}
