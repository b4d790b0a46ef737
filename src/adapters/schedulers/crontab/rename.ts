// A job's new name in a crontab, and in our notes on what was imported and installed. Nothing else there changes.
import { usageError } from '../../../base/errors.ts';
import type { Workspace } from '../../../config/workspace.ts';
import { keptIn, keptMark, markedLines } from './marks.ts';
import { readInstallation, readOrigins, siteOf, writeInstallation, writeOrigins } from './record.ts';
import { startsJob } from './rivals.ts';
import { crontabText, cronWord, fitsCron } from './syntax.ts';

const CALL = /(\b(?:loop-run|schedule-gate)(?:\.cjs)?["']?\s+(?:--home\s+\S+\s+|-\S+\s+)*)(["']?)([^\s"';&|()<>]+)\2/g;

/** The block's line, the comment that import left, and any line of the operator's that starts the job. */
export function renameInCrontab(
  workspace: Workspace,
  text: string,
  tableName: string,
  from: string,
  to: string,
): string {
  const site = siteOf(workspace);
  const inCalls = (row: string): string =>
    row.replace(CALL, (call, lead, _quote, job) => (job === from ? lead + cronWord(to) : call));
  const lines = markedLines(text, tableName);
  const rows = lines.map((line) => {
    const kept = keptIn(line.raw, site);
    if (kept?.kind === 'job' && kept.name === from) return keptMark(site, { ...kept, name: to });
    if (line.kind !== 'job' || !(line.block ? line.block === site.id : startsJob(workspace, site, line, from)))
      return line.raw;
    if (fitsCron(line.command) && !fitsCron(inCalls(line.command)))
      throw usageError(`With that name, line ${line.number} of ${tableName} would be too long for cron.`);
    return inCalls(line.raw);
  });
  return rows.some((row, i) => row !== lines[i]?.raw) ? crontabText(rows) : text;
}

export function renameInRecords(workspace: Workspace, from: string, to: string): void {
  const renamed = (job: string): string => (job === from ? to : job);
  const origins = readOrigins(workspace);
  if (Object.hasOwn(origins.lines, from)) {
    const lines = Object.fromEntries(Object.entries(origins.lines).map(([job, print]) => [renamed(job), print]));
    writeOrigins(workspace, { ...origins, lines });
  }
  for (const scheduler of ['cron', 'systemd'] as const) {
    const installed = readInstallation(workspace, scheduler);
    if (!installed?.jobs.includes(from)) continue;
    const [jobs, imported] = [installed.jobs.map(renamed), installed.imported.map(renamed)];
    const since = Object.fromEntries(Object.entries(installed.since).map(([job, at]) => [renamed(job), at]));
    writeInstallation(workspace, scheduler, { ...installed, since, jobs, imported });
  }
}
