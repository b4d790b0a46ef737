import * as is from '../../kit/fields.ts';
import { about } from '../../kit/fields.ts';
import { type Operation, operation } from '../../kit/operation.ts';
import { faultsOf, findSkill, loadInstructions, NO_SOURCES, readCatalog } from './catalog.ts';
import { skillJson } from './skill.ts';

export const SKILL_TOOLS: Operation[] = [
  operation({
    name: 'skill_list',
    description: 'List the skills of every configured source, with what each is for.',
    writes: false,
    input: {},
    async run(store, _input, { signal }) {
      const catalog = await readCatalog(store, signal);
      if (catalog.sources.length === 0) store.warn(NO_SOURCES);
      return { skills: catalog.skills.map(skillJson), warnings: catalog.warnings, faults: faultsOf(catalog) };
    },
  }),
  operation({
    name: 'skill_get',
    description: "Get one skill's instructions and the names of its files.",
    writes: false,
    input: { name: about("the skill's name", is.line(200)) },
    async run(store, { name }, { signal }) {
      const skill = findSkill(await readCatalog(store, signal), name);
      const files = Object.keys(skill.contents?.files ?? {});
      return { ...skillJson(skill), files, instructions: (await loadInstructions(store, skill)) ?? null };
    },
  }),
];
