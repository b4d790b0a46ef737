import type { Part } from '../../../base/markdown.ts';
import { oneLine } from '../../../base/text.ts';
import type { Skill, SkillWarning } from '../skill.ts';
import type { Changed } from './diff.ts';
import { type Mention, mentionText } from './mentions.ts';

export type SkillReport = {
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
  return [
    { title: 'Added', items: added.map(arrival) },
    {
      title: 'Removed',
      items: removed.map((skill) => [
        heading(skill),
        ...skill.mentions.map((each) => `Mentioned by ${mentionText(each)}.`),
      ]),
    },
    { title: 'Changed', items: changed.map((skill) => [heading(skill), ...skill.changes.map(({ detail }) => detail)]) },
    { title: 'Warnings', items: warnings.map((warning) => [heading(warning), warning.message]) },
  ].filter(({ items }) => items.length > 0);
}
