// An import, or its undoing, worked out in full before anything is written.
import { diffArrays } from 'diff';
import type { Installation, Origins } from '../../../adapters/schedulers/crontab/record.ts';
import { looksSecret } from '../../../adapters/schedulers/crontab/secret-variables.ts';
import { parseCrontab, rowsOf } from '../../../adapters/schedulers/crontab/syntax.ts';
import type { Table } from '../../../adapters/schedulers/crontab/table.ts';
import { fault } from '../../../base/errors.ts';
import { MASK, maskCredentials } from '../../../base/secrets/credentials.ts';
import { type ConfigChange, type ConfigEdit, editConfig, rewriteConfig } from '../../../config/edit/edit.ts';
import type { Workspace } from '../../../config/workspace.ts';

export type CrontabEdit = { before: string; after: string };

export type CrontabChange = {
  table: Table;
  crontab: CrontabEdit;
  config: CrontabEdit;
  origins: Origins;
  /** Undefined when the crontab is left without a block. */
  installation: Omit<Installation, 'since'> | undefined;
  warnings: string[];
};

export const differs = ({ before, after }: CrontabEdit): boolean => before !== after;

export const draftConfig = async (workspace: Workspace, changes: readonly ConfigChange[]): Promise<ConfigEdit> =>
  editConfig({ ...workspace, dryRun: true }, changes, await workspace.features.configSchema());

/** The operator agreed to one particular change, so a config that was edited meanwhile is not merged with it. */
export function saveConfig(workspace: Workspace, edit: CrontabEdit): void {
  rewriteConfig(workspace, (before, file) => {
    if (before !== edit.before) throw fault(`Something else has just changed ${file}. Run this again.`);
    return { after: edit.after, config: undefined };
  });
}

/** A secret is shown by its name alone, however short or unlike a credential it is. */
function masked(row: string): string {
  const [line] = parseCrontab(row);
  return line?.kind === 'variable' && looksSecret(line.name, line.value)
    ? `${line.name}=${MASK}`
    : maskCredentials(row);
}

/** The lines that go and the lines that come, in order. Empty when there are none. */
export function describeEdit(name: string, edit: CrontabEdit): string {
  if (!differs(edit)) return '';
  const shown = diffArrays(rowsOf(edit.before), rowsOf(edit.after))
    .filter(({ added, removed }) => added || removed)
    .flatMap(({ added, value: rows }) => rows.map((row) => `${added ? '+' : '-'} ${masked(row)}`));
  return [`${name}:`, ...shown].join('\n');
}
