// Putting a workspace's block into a crontab, taking it out, and checking that it is still there.
import { Problem } from '../../../base/errors.ts';
import type { Workspace } from '../../../config/workspace.ts';
import { countsDaysItsOwnWay, localDialect } from './dialect.ts';
import { type MarkedLine, markedLines } from './marks.ts';
import { type InstallPlan, planBlock } from './plan.ts';
import { portable } from './portable.ts';
import { forgetInstallation, readInstallation, recordInstallation, type Tools } from './record.ts';
import { restoreLines } from './restore.ts';
import { siteOf } from './site.ts';
import { crontabText } from './syntax.ts';
import { replaceTable, type Table, userTable } from './table.ts';
import { currentTools } from './tools.ts';

type Outcome = { changed: boolean; backup: string | undefined; warnings: string[] };

export const cronTools = (workspace: Workspace, path?: string): Tools =>
  currentTools(workspace, readInstallation(workspace, 'cron'), path);

/** For looking only: a crontab that cannot be read counts as empty. */
export function peek(table: Table): string {
  try {
    return table.read();
  } catch (error) {
    if (error instanceof Problem) return '';
    throw error;
  }
}

export const showBlock = (workspace: Workspace, table: Table, path?: string): InstallPlan =>
  planBlock(workspace, { name: table.name, text: peek(table) }, cronTools(workspace, path));

export function installBlock(workspace: Workspace, table: Table, path?: string): Outcome & InstallPlan {
  const text = table.read();
  const plan = planBlock(workspace, { name: table.name, text }, cronTools(workspace, path));
  const backup = workspace.dryRun ? undefined : replaceTable(workspace, table, text, plan.text);
  if (!workspace.dryRun) recordInstallation(workspace, 'cron', plan.installation);
  return { ...plan, changed: plan.text !== text, backup };
}

export function withoutBlock(workspace: Workspace, lines: readonly MarkedLine[]): string {
  const { id } = siteOf(workspace);
  return crontabText(lines.filter(({ block }) => block !== id).map(({ raw }) => raw));
}

/** One write both drops the block and brings imported lines back, so no job is ever without a line. */
export function removeBlock(workspace: Workspace, table: Table): Outcome & { restored: string[] } {
  const text = table.read();
  const lines = markedLines(text, table.name);
  const { rows, restored, warnings } = restoreLines(workspace, lines, () => true);
  const after = withoutBlock(workspace, rows);
  const changed = after !== crontabText(lines.map(({ raw }) => raw));
  const backup = workspace.dryRun || !changed ? undefined : replaceTable(workspace, table, text, after);
  if (!workspace.dryRun) forgetInstallation(workspace, 'cron');
  return { changed, backup, restored, warnings };
}

export function cronState(workspace: Workspace, tools: Tools): 'current' | 'stale' | 'missing' {
  const table = userTable(workspace);
  const text = table.read();
  const plan = planBlock(workspace, { name: table.name, text }, tools);
  if (!plan.hadBlock) return 'missing';
  return plan.text === text || plan.text === respelt(workspace, text, table) ? 'current' : 'stale';
}

/** A block that has a 7 for Sunday, say, is not out of date on a cron that reads that as we do. */
function respelt(workspace: Workspace, text: string, table: Table): string {
  const [{ id }, dialect] = [siteOf(workspace), localDialect(workspace.env)];
  if (countsDaysItsOwnWay(dialect)) return text;
  const rows = markedLines(text, table.name).map((line) => {
    if (line.kind !== 'job' || line.block !== id) return line.raw;
    const spelling = portable(line.schedule, dialect);
    return spelling.isWider ? line.raw : `${spelling.text} ${line.command}`;
  });
  return crontabText(rows);
}
