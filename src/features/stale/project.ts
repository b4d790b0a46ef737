// Finding a cited path in a project, as a reader would.
import fs from 'node:fs';
import path from 'node:path';
import { allows, ancestry, entriesIn, ifPossible, isInside, resolvePath } from '../../base/files.ts';
import { callProgram, type ProgramReply } from '../../base/processes/program.ts';
import type { Env } from '../../base/secrets/env-file.ts';
import { fields, tryJson } from '../../base/text.ts';
import { type Citation, hasKnownExtension } from './citations.ts';

const MOST_ENTRIES = 200_000;
const GIT_TIMEOUT_MS = 10_000;

/** What is made by a build or an install is missing from a fresh checkout, and nothing is wrong. */
const MADE =
  /(^|\/)(\.git|node_modules|dist|build|out|target|coverage|vendor|\.?venv|\.next|\.cache|__pycache__|tmp)(\/|$)/;

/** `file` is the path as it was cited, where it is there. `unsure` is for what may be no path of this project at all. */
type Whereabouts = { is: 'there'; file: string } | { is: 'missing' | 'unsure' };

/** `top` is the repository's folder, which may be above the `root` that is audited. */
export type Project = {
  root: string;
  top: string;
  locate(citation: Citation, from: string): Whereabouts;
  /** Whether git's history shows that the path was never the project's. Without a whole history, it shows nothing. */
  neverHeld(citation: Citation, from: string): Promise<boolean>;
};

/** TypeScript's imports name a source by what it is compiled to. */
const sourcesOf = (file: string): string[] =>
  /\.[cm]?jsx?$/.test(file)
    ? [...new Set([file, file.replace(/js(x?)$/, 'ts$1'), file.replace(/\.js$/, '.tsx')])]
    : [file];

/** What a path ends in, from whichever folder it starts. */
const tailOf = (cited: string): string => `/${path.normalize(cited).replace(/^(\.\.\/)+|^\/|\/$/g, '')}`;

/** Every path by its last part, or undefined for a tree too large to walk. */
function pathsByName(root: string): Map<string, string[]> | undefined {
  const paths = new Map<string, string[]>();
  const folders = [root];
  let entries = 0;
  for (const folder of folders) {
    for (const entry of folderEntries(folder)) {
      const file = path.join(folder, entry.name);
      if (++entries > MOST_ENTRIES) return undefined;
      if (!paths.get(entry.name)?.push(file)) paths.set(entry.name, [file]);
      if (entry.isDirectory() && !MADE.test(entry.name)) folders.push(file);
    }
  }
  return paths;
}

const gitIn = (cwd: string, env: Env, words: string, input?: string): Promise<ProgramReply> =>
  callProgram(['git', '-c', 'core.fsmonitor=false', ...words.split(' ')], {
    env,
    cwd,
    timeoutMs: GIT_TIMEOUT_MS,
    input,
  });

const repositoryOf = (folder: string): string | undefined =>
  ancestry(folder).findLast((each) => statIfPresent(path.join(each, '.git')));

/** Every file that the checked-out branch ever had, or undefined if git cannot say that of `root`. */
async function filesEverHeld(root: string, env: Env): Promise<string[] | undefined> {
  const top = repositoryOf(root);
  if (!top) return undefined;
  // A partial clone would otherwise fetch what it lacks.
  const git = (words: string) => gitIn(top, { ...env, GIT_NO_LAZY_FETCH: '1' }, words);
  if ((await git('rev-parse --is-shallow-repository')).stdout !== 'false') return undefined;
  const { stdout, failure } = await git(
    'log --root --no-show-signature --no-renames --diff-filter=AD --name-only --format= -z HEAD --',
  );
  const files = [...new Set(stdout.split('\0'))].filter(Boolean).map((file) => path.join(top, file));
  // A repository around the project, such as one of dotfiles, may know nothing of it.
  return !failure && files.some((file) => isInside(file, root)) ? files : undefined;
}

/** `lodash/fp.js` is a file of a package that the project uses. */
function isPackage(name: string, folder: string): boolean {
  if (statIfPresent(path.join(folder, 'node_modules', name))) return true;
  const file = path.join(folder, 'package.json');
  if (!statIfPresent(file)?.isFile() || !allows(file, fs.constants.R_OK)) return false;
  const lists = Object.entries(fields(tryJson(fs.readFileSync(file, 'utf8'))));
  return lists.some(([key, list]) => /dependencies$/i.test(key) && Object.hasOwn(fields(list), name));
}

export function openProject(root: string, env: Env): Project {
  const top = repositoryOf(root) ?? root;
  let walked: { paths: ReturnType<typeof pathsByName> } | undefined;

  let history: Promise<string[] | undefined> | undefined;

  async function neverHeld({ path: cited, form }: Citation, from: string): Promise<boolean> {
    const own = resolvePath(cited, path.dirname(from), env);
    const isOutside = !isInside(own, top) && (form !== 'link' || !cited.startsWith('/'));
    if (isOutside) return false;
    history ??= filesEverHeld(root, env);
    const ends = [own, tailOf(cited)].flatMap(sourcesOf);
    const isCited = (file: string): boolean =>
      ends.some((end) => `${file}/`.includes(`${end}/`) || (!hasKnownExtension(cited) && file.includes(`${end}.`)));
    return (await history)?.some(isCited) === false;
  }

  function locate({ path: cited, form }: Citation, from: string): Whereabouts {
    const bases = [path.dirname(from), path.dirname(fs.realpathSync(from)), root, top];
    const exact = bases.flatMap((base) => [resolvePath(cited, base, env), path.join(base, cited)]);
    // `lib/db` may be a module, whose file has an extension.
    const isModule = (each: string): boolean =>
      folderEntries(path.dirname(each)).some(({ name }) => name.startsWith(`${path.basename(each)}.`));
    const asCited = (form === 'link' ? exact : exact.flatMap(sourcesOf)).find(statIfPresent);
    const file = asCited ?? (hasKnownExtension(cited) ? undefined : exact.find(isModule));
    if (file) return { is: 'there', file };
    if (MADE.test(cited)) return { is: 'unsure' };
    if (form === 'link' && !cited.startsWith('/')) return { is: 'missing' };

    // A route, a slash command or another machine's file, unless its folder is here.
    if (/^[/~]/.test(cited)) {
      const folder = path.dirname(resolvePath(cited, root, env));
      const isOurs = /^\/(home|Users)\/|^~\/[^.]/.test(cited) || isInside(folder, top);
      return { is: isOurs && hasKnownExtension(cited) && statIfPresent(folder) ? 'missing' : 'unsure' };
    }
    walked ??= { paths: pathsByName(top) };
    const tail = tailOf(cited);
    const [deeper] = sourcesOf(tail).flatMap(
      (end) => walked?.paths?.get(path.basename(end))?.filter((each) => each.endsWith(end)) ?? [],
    );
    if (deeper) return { is: 'there', file: deeper };
    if (cited.startsWith('../') && !(exact[0] ?? '').startsWith(top + path.sep)) return { is: 'unsure' };
    // `owner/repo` and `and/or` start with no folder of ours.
    const [, first = '', ...rest] = tail.split('/');
    const startsHere = rest.length > 0 && bases.some((base) => statIfPresent(path.join(base, first))?.isDirectory());
    if (!startsHere && (form === 'aside' || bases.some((base) => isPackage(first, base)))) return { is: 'unsure' };
    const isFolder = cited.endsWith('/') || rest.length > 1;
    const isOurs = hasKnownExtension(cited) ? startsHere || walked.paths : startsHere && isFolder;
    return { is: isOurs ? 'missing' : 'unsure' };
  }
  return { root, top, locate, neverHeld };
}

/** Those of the files that git ignores, and that a checkout therefore need not have. Without git, none. */
export async function ignoredByGit(root: string, files: readonly string[], env: Env): Promise<Set<string>> {
  const top = repositoryOf(root);
  const inside = files.filter((file) => top && file.startsWith(top + path.sep));
  if (!top || inside.length === 0) return new Set();
  const { stdout } = await gitIn(top, env, 'check-ignore --no-index --stdin -z', inside.join('\0'));
  return new Set(stdout.split('\0'));
}

/** To prose, a name that is too long, a loop of links and a closed folder all mean that there is nothing to read. */
export const statIfPresent = (file: string): fs.Stats | undefined => ifPossible(() => fs.statSync(file));

export const folderEntries = (folder: string): fs.Dirent[] => ifPossible(() => entriesIn(folder)) ?? [];
