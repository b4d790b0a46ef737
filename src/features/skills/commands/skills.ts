import { EXIT, messageOf } from '../../../base/errors.ts';
import { count, some } from '../../../base/format.ts';
import type { Part } from '../../../base/markdown.ts';
import { oneLine, printable } from '../../../base/text.ts';
import { openWorkspace } from '../../../config/workspace.ts';
import type { Definition } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/command.ts';
import { factItems, toTerminal } from '../../../kit/cli/terminal.ts';
import { faultsOf, findSkill, loadInstructions, NO_SOURCES, readCatalog } from '../catalog.ts';
import { skillJson } from '../skill.ts';
import { type Synced, type SyncResult, syncSkills } from '../sync.ts';

const list: Definition = (command, context) => {
  command.description('list the skills of every source');
  command.runs('loopkeeper skills list', async (options) => {
    const catalog = await readCatalog(await openWorkspace(context, { ...options, dryRun: true }));
    const { skills, warnings, sources } = catalog;
    const faults = faultsOf(catalog);
    present(options, { skills: skills.map(skillJson), warnings, faults }, () => {
      if (skills.length === 0) return sources.length === 0 ? NO_SOURCES : 'No skills were found.';
      const rows = skills.map(({ name, source, ineligible, problem, description }) => [
        oneLine(name, 40),
        source,
        ineligible ? 'ineligible' : problem ? 'warning' : 'ok',
        oneLine(description, 60),
      ]);
      return toTerminal([{ table: { header: ['Skill', 'Source', 'State', 'Description'], rows } }], context.env);
    });
    for (const problem of [...warnings.map(({ message }) => message), ...faults]) context.warn(oneLine(problem));
    if (faults.length > 0) process.exitCode = EXIT.fault;
  });
};

const show: Definition = (command, context) => {
  command.description("print a skill's details, files and instructions").argument('<name>');
  command.runs('loopkeeper skills show pdf', async (options, name: string) => {
    const workspace = await openWorkspace(context, { ...options, dryRun: true });
    const catalog = await readCatalog(workspace);
    const skill = findSkill(catalog, name);
    for (const fault of faultsOf(catalog)) context.warn(fault);
    const instructions = await loadInstructions(workspace, skill).catch((error) => context.warn(messageOf(error)));
    const files = Object.keys(skill.contents?.files ?? {});
    present(options, { ...skillJson(skill), files, instructions: instructions ?? null }, () => {
      const facts = {
        Description: skill.description,
        Source: skill.source,
        Folder: skill.contents?.folder ?? 'not known, so there are no instructions to show',
        'Allowed tools': skill.contents?.allowedTools.join(', '),
        Files: some(files, 30),
        'Not eligible': skill.ineligible,
        Warning: skill.problem,
      };
      const items = factItems(facts);
      return `${toTerminal([{ title: skill.name, items }], context.env)}\n\n${printable(instructions ?? '')}`.trimEnd();
    });
  });
};

const sync: Definition = (command) => {
  command
    .description('copy the skills of a source folder, keeping your own edits and files')
    .argument('<source>', 'a folder of skills, or one skill')
    .option('--to <dir>', 'where to (default: the first of skills.dirs)')
    .option('--overwrite', "where both sides changed a file, take the source's and save yours under state/");
  const example = 'loopkeeper skills sync ~/src/team-skills';
  command.writes<{ to?: string; overwrite?: boolean }>(example, (store, options, from: string) => {
    const result = syncSkills(store, { from, to: options.to, overwrite: options.overwrite });
    present(options, result, () => toTerminal(syncParts(result, options.dryRun), store.env));
    for (const warning of result.warnings) store.warn(oneLine(warning));
    for (const { name, conflicts } of result.skills.filter(({ outcome }) => outcome === 'held')) {
      const advice = options.overwrite
        ? 'A folder or a dead link is in the way: move it aside.'
        : "Add --overwrite to take the source's and have yours saved.";
      store.warn(oneLine(`${name} was left as it is: your ${some(conflicts, 5)} would be lost. ${advice}`));
      process.exitCode = EXIT.no;
    }
  });
};

function syncLines({ name, outcome, write, remove, kept, savedIn }: Synced): string[] {
  const line = (label: string, files: string[]): string => (files.length > 0 ? `${label}: ${some(files, 8)}` : '');
  return [
    `${name}: ${outcome}`,
    line('Copied', write),
    line('Removed, as in the source', remove),
    line('Your edits kept', kept),
    savedIn ? `Your versions are saved in ${savedIn}` : '',
  ];
}

function syncParts({ to, skills, left }: SyncResult, dryRun = false): Part[] {
  const items = [
    ...skills.filter(({ outcome, kept }) => outcome !== 'unchanged' || kept.length > 0).map(syncLines),
    ...left.map((name) => [`${name}: no longer in the source, and left in place`]),
  ];
  const copied = skills.filter(({ outcome }) => outcome === 'added' || outcome === 'updated').length;
  const text = `${copied} of ${count(skills.length, 'skill')} ${dryRun ? 'would be ' : ''}copied to ${to}.`;
  return [...(items.length > 0 ? [{ items }] : []), { text }];
}

export const skillsCommand: Definition = (command, context) => {
  command.description("list, show and copy agents' skills");
  list(command.command('list', { isDefault: true }), context);
  show(command.command('show'), context);
  sync(command.command('sync'), context);
};
