// load_skill: the briefing has a skill's description, and its procedure is fetched when it is wanted.
import * as z from 'zod/mini';
import { refusal } from '../../../base/errors.ts';
import { findSkill, loadInstructions, readCatalog } from '../../skills/catalog.ts';
import type { Loop } from '../definition.ts';
import { page } from './paging.ts';
import { column, offset, type Tool, tool } from './tool.ts';

export const skillTool = ({ skills }: Loop): Tool =>
  tool(
    {
      name: 'load_skill',
      description: "Gives a skill's full procedure.",
      input: { name: z.enum(skills), offset, column },
    },
    async (session, input) => {
      const { store, signal } = session;
      const text = await loadInstructions(store, findSkill(await readCatalog(store, signal), input.name));
      if (text === undefined) throw refusal('Its host lists this skill, but its files cannot be seen from here.');
      return page(session, text.split('\n'), {
        of: `The skill ${input.name}`,
        noun: 'line',
        offset: input.offset,
        column: input.column,
      });
    },
  );
