// Finding a cited path in a project, as a reader would.
import fs from 'node:fs';
import path from 'node:path';
import { isInside } from '../../store/paths.ts';
import type { Env } from '../../store/secrets.ts';
import { resolvePath } from '../../store/workspace.ts';
import { callProgram } from '../program.ts';
import { type Citation, hasKnownExtension } from './citations.ts';
import { entriesOf, statOf } from './disk.ts';

const MOST_ENTRIES = 200_000;
const GIT_TIMEOUT_MS = 10_000;

/** What is made by a build or an install is missing from a fresh checkout, and nothing is wrong. */
const MADE =
  /(^|\/)(\.git|node_modules|dist|build|out|target|coverage|vendor|\.?venv|\.next|\.cache|__pycache__|tmp)(\/|$)/;

/** `file` is the path as it was cited, where it is there. `unsure` is for what may be no path of this project at all. */
type Whereabouts = { is: 'there'; file: string } | { is: 'missing' | 'unsure' };

/** `top` is the repository's folder, which may be above the `root` that is audited. */
export type Project = { root: string; top: string; locate(citation: Citation, from: string): Whereabouts };

/** Every path by its last part, or undefined for a tree too large to walk. */
function pathsByName(root: string): Map<string, string[]> | undefined {
  const paths = new Map<string, string[]>();
  const folders = [root];
  let entries = 0;
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      const file = path.join(folder, entry.name);
      if (++entries > MOST_ENTRIES) return undefined;
      if (!paths.get(entry.name)?.push(file)) paths.set(entry.name, [file]);
      if (entry.isDirectory() && !MADE.test(entry.name)) folders.push(file);
    }
  }
  return paths;
}

function repositoryOf(folder: string): string | undefined {
  if (statOf(path.join(folder, '.git'))) return folder;
  return path.dirname(folder) === folder ? undefined : repositoryOf(path.dirname(folder));
}

export function openProject(root: string, env: Env): Project {
  const top = repositoryOf(root) ?? root;
  let walked: { paths: ReturnType<typeof pathsByName> } | undefined;

  function locate({ path: cited, form }: Citation, from: string): Whereabouts {
    const bases = [path.dirname(from), path.dirname(fs.realpathSync(from)), root, top];
    const exact = bases.flatMap((base) => [resolvePath(cited, base, env), path.join(base, cited)]);
    // `lib/db` may be a module, whose file has an extension.
    const file =
      exact.find(statOf) ??
      (hasKnownExtension(cited)
        ? undefined
        : exact.find((each) =>
            entriesOf(path.dirname(each)).some(({ name }) => name.startsWith(`${path.basename(each)}.`)),
          ));
    if (file) return { is: 'there', file };
    if (MADE.test(cited)) return { is: 'unsure' };
    if (form === 'link' && !cited.startsWith('/')) return { is: 'missing' };

    // A route, a slash command or another machine's file, unless its folder is here.
    if (/^[/~]/.test(cited)) {
      const folder = path.dirname(resolvePath(cited, root, env));
      const isOurs = /^\/(home|Users)\/|^~\/[^.]/.test(cited) || isInside(folder, top);
      return { is: isOurs && hasKnownExtension(cited) && statOf(folder) ? 'missing' : 'unsure' };
    }
    walked ??= { paths: pathsByName(top) };
    const tail = `/${path.normalize(cited).replace(/^(\.\.\/)+|\/$/g, '')}`;
    const namesakes = walked.paths?.get(path.basename(tail));
    const deeper = namesakes?.find((each) => each.endsWith(tail));
    if (deeper) return { is: 'there', file: deeper };
    if (cited.startsWith('../') && !(exact[0] ?? '').startsWith(top + path.sep)) return { is: 'unsure' };
    // `owner/repo` and `and/or` start with no folder of ours.
    const [, first = '', ...rest] = tail.split('/');
    const startsHere = rest.length > 0 && bases.some((base) => statOf(path.join(base, first))?.isDirectory());
    if (form === 'aside' && !startsHere) return { is: 'unsure' };
    const isFolder = cited.endsWith('/') || rest.length > 1;
    return {
      is: (hasKnownExtension(cited) ? startsHere || walked.paths : startsHere && isFolder) ? 'missing' : 'unsure',
    };
  }
  return { root, top, locate };
}

/** Those of the files that git ignores, and that a checkout therefore need not have. Without git, none. */
export async function ignoredByGit(root: string, files: readonly string[], env: Env): Promise<Set<string>> {
  const top = repositoryOf(root);
  const inside = files.filter((file) => top && file.startsWith(top + path.sep));
  if (!top || inside.length === 0) return new Set();
  const { stdout } = await callProgram(
    ['git', '-c', 'core.fsmonitor=false', 'check-ignore', '--no-index', '--stdin', '-z'],
    {
      env,
      cwd: top,
      timeoutMs: GIT_TIMEOUT_MS,
      input: inside.join('\0'),
    },
  );
  return new Set(stdout.split('\0'));
}
