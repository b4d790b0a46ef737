// The catalog against the snapshot.

import { groupBy } from '../../../base/lists.ts';
import type { SkillCatalog } from '../catalog.ts';
import { namesOf, type Skill } from '../skill.ts';
import { changesBetween, type SkillChange } from './changes.ts';
import type { SkillSnapshot } from './snapshot.ts';

export type Changed = { name: string; source: string; changes: SkillChange[] };

/** Each list has a name once, however many sources hold it. */
type Diff = {
  added: Skill[];
  removed: Skill[];
  changed: Changed[];
  /** Sources that were read for the first time. Their skills are no news. */
  baseline: string[];
  next: Pick<SkillSnapshot, 'sources' | 'skills'>;
};

const samePlace = (a: Skill, b: Skill): boolean => a.source === b.source && a.id === b.id;

/** The ways to recognise a skill, surest first. A new name in valid front matter makes it another skill. */
const LIKENESSES: ((old: Skill, now: Skill) => boolean)[] = [
  (old, now) => samePlace(old, now) && (old.name === now.name || Boolean(old.problem ?? now.problem)),
  (old, now) => old.source === now.source && old.name === now.name,
  (old, now) => old.name === now.name,
];

function pairUp(before: readonly Skill[], after: readonly Skill[]): { was: Map<Skill, Skill>; gone: Skill[] } {
  const was = new Map<Skill, Skill>();
  const gone = [...before];
  for (const alike of LIKENESSES) {
    for (const now of after.filter((skill) => !was.has(skill))) {
      const index = gone.findIndex((old) => alike(old, now));
      for (const old of index < 0 ? [] : gone.splice(index, 1)) was.set(now, old);
    }
  }
  return { was, gone };
}

/** While its front matter is broken a skill keeps its old names, since jobs still use them. */
function remembering(now: Skill, old: Skill | undefined): Skill {
  if (!old || !now.problem) return now;
  return { ...now, aliases: [...new Set([...namesOf(old), ...now.aliases])].filter((name) => name !== now.name) };
}

export const answersTo = (skill: Skill, name: string): boolean =>
  skill.problem ? namesOf(skill).includes(name) : skill.name === name;

const byName = <T extends { name: string }>(items: readonly T[]): [T, ...T[]][] =>
  [...groupBy(items, ({ name }) => name).values()] as [T, ...T[]][];

export function diffCatalog(snapshot: SkillSnapshot, catalog: SkillCatalog): Diff {
  const read = catalog.sources.filter(({ fault }) => !fault).map(({ source }) => source);
  const baseline = read.filter((source) => !snapshot.sources.includes(source));
  // A source that failed stays as it was. One that has left the config is forgotten: nothing says its skills are gone.
  const failed = snapshot.sources.filter((source) =>
    catalog.sources.some((each) => each.source === source && each.fault),
  );
  const carried = snapshot.skills.filter(({ source }) => failed.includes(source));
  const before = snapshot.skills.filter(({ source }) => read.includes(source));

  const { was, gone } = pairUp(before, catalog.skills);
  const skills = [...catalog.skills.map((now) => remembering(now, was.get(now))), ...carried];
  const come = catalog.skills.filter((now) => !was.has(now) && !baseline.includes(now.source));
  const survivor = ({ name }: Skill): Skill | undefined => skills.find((skill) => answersTo(skill, name));
  const wasKnown = ({ name }: Skill): boolean => [...before, ...carried].some((old) => old.name === name);
  const ofCopy = ({ name, source }: Skill, detail: string): Changed => ({
    name,
    source,
    changes: [{ kind: 'source', detail }],
  });

  const changed = [
    ...[...was].map(([now, old]) => ({ name: now.name, source: now.source, changes: changesBetween(old, now) })),
    ...come.filter(wasKnown).map((now) => ofCopy(now, `There is another copy now, in ${now.source}.`)),
    ...gone
      .filter(survivor)
      .map((old) => ofCopy(old, `A copy has gone from ${old.source}. One is still in ${survivor(old)?.source}.`)),
  ].filter(({ changes }) => changes.length > 0);

  return {
    added: byName(come.filter((now) => !wasKnown(now))).map(([first]) => first),
    removed: byName(gone.filter((old) => !survivor(old))).map(([first]) => first),
    changed: byName(changed).map((copies) => ({
      ...copies[0],
      changes: [...new Map(copies.flatMap(({ changes }) => changes).map((each) => [each.detail, each])).values()],
    })),
    baseline,
    next: { sources: [...read, ...failed], skills },
  };
}
