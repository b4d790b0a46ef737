// The tools by which an agent looks at its own record and asks for a change. Each calls what a command calls.

import { statusJson } from '../../core/health/json.ts';
import { statusOf } from '../../core/health/status.ts';
import { despiteDamage } from '../../core/workspace/salvage.ts';
import { recall } from '../../features/memory/brain/recall.ts';
import { propose } from '../../features/proposal-apply/propose.ts';
import { faultsOf, findSkill, loadInstructions, NO_SOURCES, readCatalog } from '../../features/skills/catalog.ts';
import { skillJson } from '../../features/skills/json.ts';
import * as is from '../../kit/fields.ts';
import { about, maybe } from '../../kit/fields.ts';
import { type Operation, operation } from '../../kit/operation.ts';

export const WORKSPACE_TOOLS: Operation[] = [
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
  operation({
    name: 'recall',
    description: 'Search the memory and documents that the nightly digest has taken in.',
    writes: false,
    input: {
      query: about('words, and phrases in double quotes', is.line(1000)),
      limit: maybe('the most pages to give (default: 10)', is.whole(1, 100)),
    },
    async run(store, { query, limit = 10 }) {
      const { hits, filled } = await recall(store, query, limit);
      if (!filled) store.warn('Nothing has been taken into the brain yet. "loopkeeper dream-digest" does that.');
      return { query, hits };
    },
  }),
  operation({
    name: 'status',
    description:
      "Show every job with its health (well, trouble or unknown) and the reason, today's spend, the kill switch, open alerts and the changes that wait for the operator.",
    writes: false,
    input: {},
    async run(store) {
      const { shown: status, damage } = await despiteDamage(store, (from) => statusOf(from));
      if (!damage) return statusJson(status);
      store.warn(damage.message);
      return { ...statusJson(status), error: damage.message, exitCode: damage.exitCode };
    },
  }),
  propose,
];
