export const skill = (name, description = `Does ${name}.`, more = '', body = 'Do it well.') =>
  `---\nname: ${name}\ndescription: ${description}\n${more}---\n\n${body}\n`;

/** Files for `sandbox`: a plain skill for each name. */
export const skillsIn = (dir, ...names) =>
  Object.fromEntries(names.map((name) => [`${dir}/${name}/SKILL.md`, skill(name)]));

export const names = (entries) => entries.map(({ name }) => name);
