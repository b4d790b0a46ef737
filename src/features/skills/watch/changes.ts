// How one skill differs from what it was.

import { some } from '../../../base/format.ts';
import { oneLine } from '../../../base/text.ts';
import { SKILL_FILE, type Skill } from '../skill.ts';

export type SkillChange = {
  kind: 'description' | 'ineligible' | 'eligible' | 'allowed-tools' | 'content' | 'files' | 'front-matter' | 'source';
  detail: string;
};

const FILES_NAMED = 8;
const EXCERPT = 180;
const LEAD_IN = 40;

export function changesBetween(old: Skill, now: Skill): SkillChange[] {
  // A description that cannot be read has not drifted.
  const unread = (skill: Skill): boolean => Boolean(skill.problem) && skill.description === '';
  const drifted = old.description !== now.description && !unread(old) && !unread(now);
  const found: [SkillChange['kind'], string | false | undefined][] = [
    ['front-matter', now.problem && !old.problem && `Its front matter can no longer be read. It was ${old.name}.`],
    ['front-matter', old.problem && !now.problem && 'Its front matter can be read now.'],
    ['description', drifted && drift(old.description, now.description)],
    ['ineligible', now.ineligible && !old.ineligible && `No longer eligible: ${now.ineligible}.`],
    ['eligible', old.ineligible && !now.ineligible && 'Eligible now.'],
    ['source', old.source !== now.source && `Moved from ${old.source} to ${now.source}.`],
  ];
  if (old.contents && now.contents) {
    const [was, is] = [new Map(Object.entries(old.contents.files)), new Map(Object.entries(now.contents.files))];
    const edited = [...is.keys()].filter((file) => was.has(file) && was.get(file) !== is.get(file));
    const helpers = edited.filter((file) => file !== SKILL_FILE);
    const tools = listed(comings(old.contents.allowedTools, now.contents.allowedTools), Infinity);
    const files = listed({ changed: helpers, ...comings([...was.keys()], [...is.keys()]) }, FILES_NAMED);
    found.push(
      ['allowed-tools', tools !== '' && `allowed-tools: ${tools}.`],
      ['content', edited.includes(SKILL_FILE) && `The content of ${SKILL_FILE} changed.`],
      ['files', files !== '' && `Files: ${files}.`],
    );
  }
  return found.flatMap(([kind, detail]) => (detail ? [{ kind, detail }] : []));
}

const comings = (was: string[], is: string[]): Record<string, string[]> => ({
  added: is.filter((item) => !was.includes(item)),
  removed: was.filter((item) => !is.includes(item)),
});

/** `added a, b; removed c`. */
const listed = (groups: Record<string, string[]>, most: number): string =>
  Object.entries(groups)
    .flatMap(([verb, items]) => (items.length > 0 ? [`${verb} ${some(items, most)}`] : []))
    .join('; ');

/** Long descriptions are shown from just before they part, or the two excerpts could read the same. */
function drift(was: string, is: string): string {
  let same = 0;
  while (was[same] === is[same]) same += 1;
  const start = same < EXCERPT - LEAD_IN ? 0 : same - LEAD_IN;
  const excerpt = (text: string): string => `"${start > 0 ? '…' : ''}${oneLine(text.slice(start), EXCERPT)}"`;
  return `Description: was ${excerpt(was)}, now ${excerpt(is)}.`;
}
