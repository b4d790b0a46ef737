// A job's new name in whatever starts it.
import { peek } from '../../../adapters/schedulers/crontab/install.ts';
import { readInstallation, writeInstallation } from '../../../adapters/schedulers/crontab/record.ts';
import { renameInCrontab, renameInRecords } from '../../../adapters/schedulers/crontab/rename.ts';
import { fileTable, replaceTable, userTable } from '../../../adapters/schedulers/crontab/table.ts';
import { toolsInPlace } from '../../../adapters/schedulers/crontab/tools.ts';
import { installUnits, planUnits } from '../../../adapters/schedulers/systemd/install.ts';
import type { Workspace } from '../../../config/workspace.ts';
import type { Names } from './config.ts';

/** `places` are the names of those that change. */
type SchedulerPlan = { places: string[]; carryOut(): Promise<void> };

const withKey = <T>(record: Record<string, T>, { from, to }: Names): Record<string, T> =>
  Object.fromEntries(Object.entries(record).map(([job, value]) => [job === from ? to : job, value]));

export function planSchedulers(workspace: Workspace, names: Names, file: string | undefined): SchedulerPlan {
  const { from, to } = names;
  const installed = userTable(workspace);
  // Where we have installed nothing, there need not be a cron at all.
  const tables = [
    { table: installed, before: readInstallation(workspace, 'cron') ? installed.read() : peek(installed) },
    ...(file === undefined ? [] : [fileTable(file)].map((table) => ({ table, before: table.read() }))),
  ];
  const edits = tables
    .map((each) => ({ ...each, after: renameInCrontab(workspace, each.before, each.table.name, from, to) }))
    .filter(({ before, after }) => before !== after);
  const units = readInstallation(workspace, 'systemd');
  const hasUnits = units?.jobs.includes(from);

  async function carryOut(): Promise<void> {
    for (const { table, before, after } of edits) replaceTable(workspace, table, before, after);
    if (units && hasUnits) {
      const { config, agents } = workspace;
      const jobs = withKey(config.jobs ?? {}, names);
      const renamed = { ...workspace, config: { ...config, jobs }, agents: withKey(agents, names) };
      await installUnits(renamed, planUnits(renamed, toolsInPlace(workspace, units)));
      // To the installer it was a new job, which would owe none of the runs that it has missed.
      const after = readInstallation(workspace, 'systemd');
      const since = { ...after?.since, ...withKey(units.since, names) };
      if (after) writeInstallation(workspace, 'systemd', { ...after, since });
    }
    renameInRecords(workspace, from, to);
  }
  return { places: [...edits.map(({ table }) => table.name), ...(hasUnits ? ['its systemd timer'] : [])], carryOut };
}
