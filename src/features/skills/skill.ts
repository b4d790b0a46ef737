import * as z from 'zod/mini';

export const SKILL_FILE = 'SKILL.md';

export const skillSchema = z.object({
  name: z.string(),
  /** An entry of `skills.dirs`, or `openclaw`. */
  source: z.string(),
  /** Its folder within the source, by which it is still known when its name cannot be read. */
  id: z.string(),
  /** What else a job may call it: its folder's name, and the name in front matter that is not valid. */
  aliases: z.array(z.string()),
  description: z.string(),
  /** Why its host will not use it, if it will not. */
  ineligible: z.optional(z.string()),
  /** What is wrong with its SKILL.md. */
  problem: z.optional(z.string()),
  /** Absent when a host lists the skill and we cannot see its folder. */
  contents: z.optional(
    z.object({
      folder: z.string(),
      allowedTools: z.array(z.string()),
      /** A fingerprint of each file. That of SKILL.md leaves out the name, description and tools. */
      files: z.record(z.string(), z.string()),
    }),
  ),
});

export type Skill = z.output<typeof skillSchema>;

export type SkillWarning = { name: string; source: string; message: string };

/** What one source holds. */
export type Listing = { skills: Skill[]; warnings: SkillWarning[] };

export const namesOf = ({ name, aliases }: Pick<Skill, 'name' | 'aliases'>): string[] => [name, ...aliases];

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
