import type { Skill } from './skill.ts';

export const skillJson = ({ name, source, description, ineligible, problem, contents }: Skill) => ({
  name,
  source,
  description,
  eligible: !ineligible,
  ineligible: ineligible ?? null,
  problem: problem ?? null,
  folder: contents?.folder ?? null,
  allowedTools: contents?.allowedTools ?? null,
});
