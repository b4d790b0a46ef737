// Cited files that are gone, and working memory that nobody keeps.
import path from 'node:path';
import { DAY, dateAt } from '../../base/clock.ts';
import { isInside, resolvePath } from '../../base/files.ts';
import type { Workspace } from '../../config/workspace.ts';
import { type Citation, citationsIn, importsIn } from './citations.ts';
import { STALE } from './config.ts';
import type { StaleLine } from './finding.ts';
import type { Loaded } from './load.ts';
import { folderEntries, ignoredByGit, type Project, statIfPresent } from './project.ts';

export const isIgnored = ({ config }: Workspace, cited: string): boolean =>
  (config.stale?.ignore ?? []).some((pattern) => new RegExp(pattern).test(cited));

/** Writing to a file does not touch its folder. */
const touchedAt = (file: string): number =>
  folderEntries(file).reduce(
    (newest, { name }) => Math.max(newest, statIfPresent(path.join(file, name))?.mtimeMs ?? 0),
    statIfPresent(file)?.mtimeMs ?? 0,
  );

type Suspect = { line: number; message: string; missing?: Citation };

export async function deadPointers(
  workspace: Workspace,
  project: Project,
  { file, prose }: Loaded,
): Promise<StaleLine[]> {
  const { config, env } = workspace;
  const { workingMemory, idleDays = STALE.defaults.idleDays } = config.stale ?? {};
  const folders = workingMemory?.map((each) => resolvePath(each, project.root, env)) ?? [
    path.join(project.root, 'memory'),
    workspace.memory,
  ];

  function neglect(cited: string, target: string): string | undefined {
    // A note with a date in its name is a record of that day, and nobody should touch it.
    if (!folders.some((folder) => isInside(target, folder)) || /\d{4}-\d\d-\d\d/.test(path.basename(target)))
      return undefined;
    // A folder that is called memory may as well hold code.
    if (!workingMemory && !/\.(md|txt)$/i.test(target)) return undefined;
    const at = touchedAt(target);
    if (workspace.now() - at < idleDays * DAY) return undefined;
    return `${cited} is working memory, and has not been touched since ${dateAt(at, config.timezone)}. Update it, or stop citing it.`;
  }

  let lead: string[] = [];
  const suspects = prose.flatMap((own, i) => {
    const [{ line, text }, previous, next] = [own, prose[i - 1], prose[i + 1]];
    const above = own.runsOn && previous?.line === line - 1 ? previous.text : '';
    const below = next?.runsOn && next.line === line + 1 ? next.text : '';
    if (!own.isEntry && /^\S/.test(text)) lead = /:\W*$/.test(text) ? [above || text, text] : [];
    // The title is about the whole project.
    const under = [...own.headings.filter((heading) => heading !== prose[0]?.text), ...lead];
    // An import that is missing is found by loading it.
    const imports = importsIn(text).map((cited) => ({ path: cited, form: 'link', tentative: true }) as const);
    return [...citationsIn(text, { above, below, under }), ...imports].flatMap((citation): Suspect[] => {
      if (isIgnored(workspace, citation.path)) return [];
      const found = project.locate(citation, file);
      const message = found.is === 'there' && neglect(citation.path, path.resolve(found.file));
      if (message) return [{ line, message }];
      if (found.is !== 'missing' || citation.tentative) return [];
      return [{ line, message: `${citation.path} does not exist. Correct the path, or remove it.`, missing: citation }];
    });
  });
  const placesOf = (missing?: Citation): string[] =>
    missing ? [path.dirname(file), project.root, project.top].map((base) => path.join(base, missing.path)) : [];
  const places = suspects.flatMap(({ missing }) => placesOf(missing));
  const ignored = await ignoredByGit(project.root, places, env);
  const findings: StaleLine[] = [];
  for (const { line, message, missing } of suspects) {
    if (placesOf(missing).some((each) => ignored.has(each))) continue;
    // What was never there has not gone stale: it is an example, a file to make, or another project's.
    if (missing && (await project.neverHeld(missing, file))) continue;
    findings.push({ class: 'dead_pointers', file, line, message });
  }
  return findings;
}
