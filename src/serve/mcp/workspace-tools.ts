// The tools by which an agent looks at its own record and asks for a change. Each calls what a command calls.
import * as z from 'zod/mini';
import { fileAction } from '../../actions/file.ts';
import { actionJson } from '../../actions/json.ts';
import { recall } from '../../adapters/brain/recall.ts';
import { faultsOf, findSkill, loadInstructions, NO_SOURCES, readCatalog } from '../../adapters/skills/catalog.ts';
import { skillJson } from '../../adapters/skills/json.ts';
import { statusJson } from '../../loops/freshness-watchdog/json.ts';
import { statusOf } from '../../loops/freshness-watchdog/status.ts';
import * as is from '../../tasks/fields.ts';
import { about, maybe } from '../../tasks/fields.ts';
import { type Operation, operation } from '../../tasks/operation.ts';
import { authorship } from '../../tasks/operations.ts';

const ENTRIES = `one change, with a "reason" and any "evidence". One of:
{"kind": "cron_edit", "cron": JOB, "field": "timeoutSeconds" or "maxOutputTokens", "old": N, "new": N}
{"kind": "memory", "name": NAME, "content": TEXT}
{"kind": "command", "argv": [PROGRAM, …], "cwd": FOLDER}
{"kind": "file_edit", "path": FILE, "oldText": TEXT, "newText": TEXT}
{"kind": "notify", "name": SUBJECT, "content": TEXT}
{"kind": "spawn", "name": KIND_OF_HELPER, "content": TASK}`;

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
      "Show every job, today's spend, the kill switch, open alerts and the changes that wait for the operator.",
    writes: false,
    input: {},
    run: async (store) => statusJson(await statusOf(store)),
  }),
  operation({
    name: 'propose',
    description:
      "Ask for a change. The operator's policy decides at once whether it is applied, is refused, or waits for the operator. You cannot approve it.",
    writes: true,
    input: { entry: about(ENTRIES, z.record(z.string(), z.unknown(), 'an object with a "kind"')) },
    async run(store, { entry }, caller) {
      const { author, run } = authorship(store, caller);
      const action = await fileAction(store, entry, { source: `mcp:${author}`, run, signal: caller.signal });
      return actionJson(action, action.state);
    },
  }),
];
