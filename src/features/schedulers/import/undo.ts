// Giving imported jobs back to the crontab.

import { cronTools, planBlock, restoreLines, withoutBlock } from '../../../adapters/schedulers/crontab/install.ts';
import { markedJobs, markedLines } from '../../../adapters/schedulers/crontab/marks.ts';
import {
  fingerprint,
  forgetInstallation,
  readOrigins,
  recordInstallation,
  siteOf,
  writeOrigins,
} from '../../../adapters/schedulers/crontab/record.ts';
import { operatorsJobs } from '../../../adapters/schedulers/crontab/rivals.ts';
import { crontabText } from '../../../adapters/schedulers/crontab/syntax.ts';
import { backUpCrontab, replaceTable } from '../../../adapters/schedulers/crontab/table.ts';
import type { ConfigChange } from '../../../config/edit/edit.ts';
import { isBuiltin, isEnabled } from '../../../config/features.ts';
import { CONFIG_FILE, declaredJob, type Workspace } from '../../../config/workspace.ts';
import { type CrontabChange, differs, draftConfig, saveConfig } from './change.ts';
import type { ImportRequest } from './import.ts';

type Undo = CrontabChange & { restored: string[]; deleted: string[]; disabled: string[] };

const IMPORTED_KEYS = [
  'schedule',
  'command',
  'cwd',
  'env',
  'secrets',
  'stdoutFile',
  'stderrFile',
  'overwriteOutput',
  'quiet',
  'keepLeftovers',
];

/** A job that the operator has added to, or that another runs after, is worth keeping. */
function isAsImported(workspace: Workspace, job: string): boolean {
  const isAwaited = Object.values(workspace.config.jobs ?? {}).some(({ after }) => after?.includes(job));
  return !isAwaited && Object.keys(declaredJob(workspace, job) ?? {}).every((key) => IMPORTED_KEYS.includes(key));
}

export async function planUndo(workspace: Workspace, request: ImportRequest): Promise<Undo> {
  const { source } = request;
  const [site, known] = [siteOf(workspace), readOrigins(workspace)];
  const offered = markedLines(source.read(), source.name);
  // A file with our comments in it was wrapped in place.
  const table = markedJobs(offered, site).length > 0 ? source : request.table;
  const before = table.read();
  const lines = markedLines(before, table.name);

  // A line may be back already, after "crontab --remove" or an undo that got no further.
  const prints = operatorsJobs(offered).map(fingerprint);
  const fromSource = Object.keys(known.lines).filter((job) => prints.includes(known.lines[job] ?? ''));
  const chosen = [...new Set([...markedJobs(offered, site), ...fromSource])];
  const { rows, restored, warnings } = restoreLines(workspace, lines, (job) => chosen.includes(job));

  const active = chosen.filter((job) => declaredJob(workspace, job) && isEnabled(declaredJob(workspace, job)));
  const deleted = active.filter((job) => isAsImported(workspace, job));
  const disabled = active.filter((job) => !deleted.includes(job));
  const changes: ConfigChange[] = [
    ...deleted.map((job) => ({ path: ['jobs', job], value: undefined })),
    ...disabled.map((job) => ({ path: ['jobs', job, 'enabled'], value: false })),
  ];
  const edit = await draftConfig(workspace, changes);
  const text = crontabText(rows.map(({ raw }) => raw));
  const plan = planBlock({ ...workspace, config: edit.config }, { name: table.name, text }, cronTools(workspace));
  const stillWraps =
    markedJobs(rows, site).length > 0 || !plan.installation.jobs.every((job) => isBuiltin(workspace, job));
  const keepsBlock = plan.hadBlock && (stillWraps || !known.addedBlock);
  const after = keepsBlock ? plan.text : withoutBlock(workspace, rows);
  return {
    table,
    crontab: { before, after: restored.length + active.length > 0 ? after : before },
    config: edit,
    origins: {
      lines: Object.fromEntries(Object.entries(known.lines).filter(([job]) => !deleted.includes(job))),
      addedBlock: known.addedBlock && keepsBlock,
    },
    installation: keepsBlock ? plan.installation : undefined,
    warnings,
    restored,
    deleted,
    disabled,
  };
}

/** The crontab goes first: from then on the origins keep the jobs out of any block. Gives the backup's path. */
export function carryOutUndo(
  workspace: Workspace,
  { table, crontab, config, origins, installation }: Undo,
): string | undefined {
  const backup = replaceTable(workspace, table, crontab.before, crontab.after);
  if (installation) recordInstallation(workspace, 'cron', installation);
  else forgetInstallation(workspace, 'cron');
  if (differs(config)) backUpCrontab(workspace, CONFIG_FILE, config.before);
  saveConfig(workspace, config);
  writeOrigins(workspace, origins);
  return backup;
}
