// OpenClaw as a source of skills. `skills list --json` needs no gateway.
import path from 'node:path';
import type { OpenClawCalls } from '../../adapters/hosts/openclaw/cli.ts';
import { OPENCLAW } from '../../adapters/hosts/openclaw/kind.ts';
import { fault } from '../../base/errors.ts';
import { fields, isRecord, items, oneLine, scalarText } from '../../base/text.ts';
import { readSkillFolders } from './folders.ts';
import { type Listing, namesOf, type Skill } from './skill.ts';
import { statOf } from './tree.ts';

const BLOCKS = {
  disabled: 'it is disabled',
  blockedByAllowlist: 'it is not on the allowlist',
  blockedByAgentFilter: "the agent's filter leaves it out",
};

const NEEDS = new Map(
  Object.entries({
    bins: 'the program',
    anyBins: 'one of the programs',
    env: 'the variable',
    config: 'the setting',
    os: 'the system',
  }),
);

export async function readOpenClawSkills({ call }: OpenClawCalls): Promise<Listing> {
  const { skills: rows, workspaceDir, managedSkillsDir } = await call('skills', 'list', '--json');
  if (!Array.isArray(rows)) throw fault('its answer has no "skills" list');

  // The list has no hash, and leaves out a skill that it cannot parse. The operator's own folders make up for both.
  const onDisk: Skill[] = [];
  for (const root of [typeof workspaceDir === 'string' && path.join(workspaceDir, 'skills'), managedSkillsDir]) {
    if (typeof root === 'string' && statOf(root)) onDisk.push(...(await readSkillFolders(root, OPENCLAW)).skills);
  }

  const listed = rows.map((row, i): Skill => {
    // Passing over the row would report its skill as removed.
    if (!isRecord(row) || typeof row.name !== 'string' || !row.name) throw fault(`its skill ${i + 1} has no name`);
    const name = oneLine(row.name);
    const own = row.bundled === true ? undefined : onDisk.find((skill) => namesOf(skill).includes(name));
    const description = oneLine(scalarText(row.description) ?? '', Infinity);
    return { source: OPENCLAW, id: name, aliases: [], ...own, name, description, ineligible: whyIneligible(row) };
  });
  const unlisted = onDisk
    .filter((skill) => skill.problem && !listed.some(({ contents }) => contents === skill.contents))
    .map((skill) => ({ ...skill, ineligible: 'OpenClaw does not load it' }));
  return { skills: [...listed, ...unlisted], warnings: [] };
}

function whyIneligible(row: Record<string, unknown>): string | undefined {
  const blocks = Object.entries(BLOCKS).flatMap(([flag, why]) => (row[flag] === true ? [why] : []));
  if (row.eligible !== false && blocks.length === 0) return undefined;
  const needs = Object.entries(fields(row.missing))
    .filter(([, list]) => items(list).length > 0)
    .map(([kind, list]) => `it needs ${NEEDS.get(kind) ?? kind} ${items(list).map(scalarText).join(', ')}`);
  return oneLine([...blocks, ...needs].join('; ')) || 'OpenClaw gives no reason';
}
