import { type Part, toMarkdown } from '../../../base/markdown.ts';
import { oneLine, sha256 } from '../../../base/text.ts';
import type { Skip } from '../../../core/jobs/gate-rules.ts';
import { addToDailyMemory, dailyMemoryTags } from '../../../core/workspace/memory.ts';
import type { Store } from '../../../core/workspace/store.ts';
import { asRun, type Work } from '../../../kit/loop.ts';
import { faultsOf, readCatalog } from '../catalog.ts';
import type { Skill, SkillWarning } from '../skill.ts';
import { answersTo, type Changed, diffCatalog } from './diff.ts';
import { alertAboutMissed, type Mention, mentionText, searchJobs } from './mentions.ts';
import { readSnapshot, saveSnapshot } from './snapshot.ts';

export type SkillWatchResult = Work &
  SkillReport & {
    /** The configured sources, and those of them that were read for the first time. */
    sources: string[];
    baseline: string[];
    /** How many skills are known now. */
    skills: number;
    /** Those of the `warnings` that no run has given before. */
    newWarnings: SkillWarning[];
  };

const LOOP = 'skill-watch';

export const skillWatch = (store: Store, force = false): Promise<SkillWatchResult | Skip> =>
  asRun(store, LOOP, (signal) => watch(store, signal), force);

async function watch(store: Store, signal?: AbortSignal): Promise<SkillWatchResult> {
  const snapshot = readSnapshot(store);
  const catalog = await readCatalog(store, signal);
  const { added, removed, changed, baseline, next } = diffCatalog(snapshot, catalog);
  const stillGone = snapshot.missed.filter(({ name }) => !next.skills.some((skill) => answersTo(skill, name)));
  const search = await searchJobs(store, [...stillGone, ...removed], signal);
  signal?.throwIfAborted();

  const mentionsOf = (name: string) => search.missed.find((skill) => skill.name === name)?.mentions ?? [];
  const diff = { added, removed: removed.map((skill) => ({ ...skill, mentions: mentionsOf(skill.name) })), changed };
  const { warnings } = catalog;
  const newWarnings = warnings.filter(({ message }) => !snapshot.warned.includes(message));
  const faults = faultsOf(catalog);

  // Memory first: until the snapshot moves on, the next run finds the same diff again.
  const news = newWarnings.filter(({ source }) => !baseline.includes(source));
  remember(store, snapshot.revision, reportParts({ ...diff, warnings: news }));
  const warned = [
    ...new Set([...(faults.length > 0 ? snapshot.warned : []), ...warnings.map(({ message }) => message)]),
  ];
  saveSnapshot(store, snapshot, { ...next, missed: search.missed, warned });
  await alertAboutMissed(store, search);

  const sources = catalog.sources.map(({ source }) => source);
  const idle = added.length + removed.length + changed.length + baseline.length + newWarnings.length === 0;
  return { ...diff, warnings, newWarnings, sources, baseline, skills: next.skills.length, faults, idle };
}

/** Adds the diff to today's memory, unless a run that then crashed already has. */
function remember(store: Store, revision: number, parts: Part[]): void {
  if (parts.length === 0) return;
  const markdown = store.redact(`## Skill catalog diff\n\n${toMarkdown(parts, '###')}`);
  const tag = `diff=${sha256(`${revision} ${markdown}`).slice(0, 12)}`;
  const written = dailyMemoryTags(store).includes(tag);
  if (!written) addToDailyMemory(store, [LOOP, tag], markdown);
}

type SkillReport = {
  added: Skill[];
  removed: (Skill & { mentions: Mention[] })[];
  changed: Changed[];
  warnings: SkillWarning[];
};

const heading = ({ name, source }: Pick<Skill, 'name' | 'source'>): string => `${name} (${source})`;

function arrival(skill: Skill): string[] {
  const tools = skill.contents?.allowedTools.join(', ');
  return [
    heading(skill),
    oneLine(skill.description, 300),
    tools ? `allowed-tools: ${tools}.` : '',
    skill.ineligible ? `Not eligible: ${skill.ineligible}.` : '',
  ].filter(Boolean);
}

/** The same for memory and for a terminal. None when there is nothing to say. */
export function reportParts({ added, removed, changed, warnings }: SkillReport): Part[] {
  const mentioned = ({ mentions }: { mentions: Mention[] }) =>
    mentions.map((each) => `Mentioned by ${mentionText(each)}.`);
  return [
    { title: 'Added', items: added.map(arrival) },
    { title: 'Removed', items: removed.map((skill) => [heading(skill), ...mentioned(skill)]) },
    { title: 'Changed', items: changed.map((skill) => [heading(skill), ...skill.changes.map(({ detail }) => detail)]) },
    { title: 'Warnings', items: warnings.map((warning) => [heading(warning), warning.message]) },
  ].filter(({ items }) => items.length > 0);
}
