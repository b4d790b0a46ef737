// The registry: every skill of every configured source, and one skill's instructions.
import path from 'node:path';
import { openClawCalls } from '../../adapters/hosts/openclaw/cli.ts';
import { OPENCLAW } from '../../adapters/hosts/openclaw/kind.ts';
import { fault, messageOf, refusal } from '../../base/errors.ts';
import { readText, resolvePath } from '../../base/files.ts';
import { groupBy } from '../../base/lists.ts';
import { didYouMean } from '../../base/suggest.ts';
import { oneLine } from '../../base/text.ts';
import type { Workspace } from '../../config/workspace.ts';
import { readSkillFolders } from './folders.ts';
import { LARGEST_SKILL, parseSkillText } from './front-matter.ts';
import { readOpenClawSkills } from './openclaw.ts';
import { type Listing, SKILL_FILE, type Skill, type SkillWarning } from './skill.ts';

/** `skills` are in the order of their `sources`. A source with a `fault` has none of its skills in it. */
export type SkillCatalog = Listing & { sources: { source: string; fault?: string }[] };

export const NO_SOURCES = 'No source of skills is set. Add skills.dirs or hosts.openclaw.command to loopkeeper.yaml.';

function sourcesOf(workspace: Workspace, signal?: AbortSignal): Map<string, () => Promise<Listing>> {
  const { config, home, env } = workspace;
  const sources = new Map<string, () => Promise<Listing>>();
  for (const dir of config.skills?.dirs ?? []) {
    // As written and not resolved, so that a workspace can move.
    const source = dir.replace(/(?<=.)\/+$/, '').replace(/^openclaw$/, './openclaw');
    sources.set(source, () => readSkillFolders(resolvePath(dir, home, env), source));
  }
  const command = config.hosts?.openclaw?.command;
  if (command) sources.set(OPENCLAW, () => readOpenClawSkills(openClawCalls(command, workspace, signal)));
  return sources;
}

/** It does not throw for a source that fails: the others are still of use. */
export async function readCatalog(workspace: Workspace, signal?: AbortSignal): Promise<SkillCatalog> {
  const { redact } = workspace;
  const sources: SkillCatalog['sources'] = [];
  const listings: Listing[] = [];
  for (const [source, read] of sourcesOf(workspace, signal)) {
    try {
      listings.push(await read());
      sources.push({ source });
    } catch (error) {
      const cause = oneLine(redact(messageOf(error))).replace(/\.$/, '');
      sources.push({ source, fault: `The skills of ${source} cannot be read: ${cause}.` });
    }
  }
  const skills = listings
    .flatMap((listing) => listing.skills)
    .map(({ contents, ...skill }) => ({
      ...skill,
      description: redact(skill.description),
      contents: contents && { ...contents, allowedTools: contents.allowedTools.map(redact) },
    }));
  return { sources, skills, warnings: [...warningsAbout(skills), ...listings.flatMap(({ warnings }) => warnings)] };
}

export const faultsOf = ({ sources }: SkillCatalog): string[] => sources.flatMap((each) => each.fault ?? []);

function warningsAbout(skills: readonly Skill[]): SkillWarning[] {
  const broken = skills.flatMap(({ name, source, problem }) => (problem ? [{ name, source, message: problem }] : []));
  const inFolders = skills.filter(({ source }) => source !== OPENCLAW);
  const hidden = [...groupBy(inFolders, ({ name }) => name).values()].flatMap(([first, ...others]) =>
    others.map(({ name, source, contents }) => ({
      name,
      source,
      message: `${contents?.folder} has the same name as ${first?.contents?.folder}, which comes first.`,
    })),
  );
  // A folder may be both in skills.dirs and OpenClaw's own.
  return [...new Map([...broken, ...hidden].map((warning) => [warning.message, warning])).values()];
}

/** The first skill of that name, or else of that alias. */
export function findSkill(catalog: SkillCatalog, name: string): Skill {
  const { skills } = catalog;
  const skill = skills.find((each) => each.name === name) ?? skills.find(({ aliases }) => aliases.includes(name));
  if (skill) return skill;
  const [failure] = faultsOf(catalog);
  if (failure) throw fault(`${oneLine(name, 100)} was not found. ${failure}`);
  const names = skills.map((each) => each.name);
  const hint = didYouMean(name, names);
  throw refusal(
    `There is no skill called ${oneLine(name, 100)}.${hint || ' "loopkeeper skills list" shows them all.'}`,
  );
}

/** The Markdown after the front matter, redacted and untrusted. Undefined when we cannot see the skill's folder. */
export async function loadInstructions({ redact }: Workspace, { contents }: Skill): Promise<string | undefined> {
  const text = contents && readText(path.join(contents.folder, SKILL_FILE), LARGEST_SKILL);
  return text === undefined ? undefined : redact((await parseSkillText(text)).body);
}
