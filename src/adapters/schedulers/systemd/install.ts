// Writing a workspace's units to a folder, and handing them to the user's systemd.
import fs from 'node:fs';
import path from 'node:path';
import { SECOND } from '../../../base/clock.ts';
import { fault } from '../../../base/errors.ts';
import { ifPresent, readBytes, replaceFile, resolvePath } from '../../../base/files.ts';
import { callProgram } from '../../../base/processes/program.ts';
import { oneLine } from '../../../base/text.ts';
import { hasNotifier, type Workspace } from '../../../config/workspace.ts';
import { systemZone } from '../crontab/dialect.ts';
import { NO_ROUTE, peek } from '../crontab/install.ts';
import { markedLines } from '../crontab/marks.ts';
import {
  forgetInstallation,
  readInstallation,
  readOrigins,
  recordInstallation,
  siteOf,
  type Tools,
} from '../crontab/record.ts';
import { withoutRivals } from '../crontab/rivals.ts';
import { userTable } from '../crontab/table.ts';
import { currentTools } from '../crontab/tools.ts';
import { crossing } from '../crontab/zones.ts';
import { UNIT_MARK, type Unit, unitPrefix, unitsFor, waitsForBoot } from './units.ts';

type UnitPlan = { units: Unit[]; jobs: string[]; tools: Tools; warnings: string[] };

export type Difference = { folder: string; written: string[]; removed: string[] };

export const systemdTools = (workspace: Workspace, chosenPath?: string): Tools =>
  currentTools(workspace, readInstallation(workspace, 'systemd'), chosenPath);

export function planUnits(workspace: Workspace, tools: Tools): UnitPlan {
  const [site, zone, table] = [siteOf(workspace), workspace.config.timezone, userTable(workspace)];
  const lines = markedLines(peek(table), table.name);
  const { entries, warnings } = withoutRivals(workspace, lines, readOrigins(workspace));
  if (lines.some(({ block }) => block === site.id)) {
    warnings.push('These jobs would be scheduled twice: cron has them too. Run "loopkeeper crontab --remove".');
  }
  if (!hasNotifier(workspace)) warnings.push(`${NO_ROUTE}. systemd mails nothing.`);
  const toUtc = crossing(zone ?? systemZone(), 'UTC', workspace.now());
  const units = entries.flatMap((entry) => unitsFor(entry, { site, tools, zone, toUtc }));
  return { units, jobs: entries.map(({ job }) => job), tools, warnings };
}

function userFolder(workspace: Workspace): string {
  const { env } = workspace;
  const usual = path.join(resolvePath(env.XDG_CONFIG_HOME || '~/.config', '/', env), 'systemd', 'user');
  return readInstallation(workspace, 'systemd')?.folder ?? usual;
}

/** Ours are known by both their name and their first line. */
function unitsIn(workspace: Workspace, folder: string): Unit[] {
  const prefix = unitPrefix(siteOf(workspace));
  return (ifPresent(() => fs.readdirSync(folder)) ?? [])
    .filter((name) => name.startsWith(prefix) && /\.(service|timer)$/.test(name))
    .map((name) => ({ name, text: readBytes(path.join(folder, name))?.toString('utf8') ?? '' }))
    .filter(({ text }) => text.startsWith(UNIT_MARK));
}

function compare(workspace: Workspace, folder: string, units: readonly Unit[]): Difference {
  const present = new Map(unitsIn(workspace, folder).map(({ name, text }) => [name, text]));
  return {
    folder,
    written: units.filter(({ name, text }) => present.get(name) !== text).map(({ name }) => name),
    removed: [...present.keys()].filter((name) => !units.some((unit) => unit.name === name)),
  };
}

/** Makes the workspace's units in a folder exactly `units`, and touches nothing else there. */
export function writeUnits(workspace: Workspace, folder: string, units: readonly Unit[]): Difference {
  const difference = compare(workspace, folder, units);
  if (workspace.dryRun) return difference;
  for (const { name, text } of units)
    if (difference.written.includes(name)) replaceFile(path.join(folder, name), text, { mode: 'umask' });
  for (const name of difference.removed) fs.rmSync(path.join(folder, name));
  return difference;
}

async function systemctl({ env }: Workspace, verb: string, ...words: string[]): Promise<void> {
  const { failure, stderr } = await callProgram(['systemctl', '--user', verb, ...words], {
    env,
    cwd: '/',
    timeoutMs: 60 * SECOND,
  });
  if (!failure) return;
  throw fault(
    `"systemctl --user ${verb}" ${failure}${stderr.trim() ? `: ${oneLine(stderr)}` : '.'}\n` +
      'It needs a login session. Without one, write the units with --dir, or use "loopkeeper crontab".',
  );
}

const timers = (names: readonly string[]): string[] => names.filter((name) => name.endsWith('.timer'));

async function handOver(workspace: Workspace, units: readonly Unit[]): Promise<Difference> {
  const folder = userFolder(workspace);
  const difference = compare(workspace, folder, units);
  const [gone, all] = [timers(difference.removed), timers(units.map(({ name }) => name))];
  if (workspace.dryRun || difference.removed.length + units.length === 0) return difference;
  // This comes first to find out, before any file changes, whether there is a systemd to talk to.
  await systemctl(workspace, 'daemon-reload');
  if (gone.length > 0) await systemctl(workspace, 'disable', '--now', ...gone);
  writeUnits(workspace, folder, units);
  await systemctl(workspace, 'daemon-reload');
  if (all.length > 0) await systemctl(workspace, 'enable', ...all);
  const toStart = timers(units.filter((unit) => !waitsForBoot(unit)).map(({ name }) => name));
  if (toStart.length > 0) await systemctl(workspace, 'start', ...toStart);
  return difference;
}

export async function installUnits(workspace: Workspace, { units, jobs, tools }: UnitPlan): Promise<Difference> {
  const difference = await handOver(workspace, units);
  if (!workspace.dryRun)
    recordInstallation(workspace, 'systemd', { ...tools, jobs, imported: [], folder: difference.folder });
  return difference;
}

export async function removeUnits(workspace: Workspace): Promise<Difference> {
  const difference = await handOver(workspace, []);
  if (!workspace.dryRun) forgetInstallation(workspace, 'systemd');
  return difference;
}

/** This goes by the files, and by the links that enabling makes, because a job's session may have no bus to ask. */
export function systemdState(workspace: Workspace, tools: Tools): 'current' | 'stale' | 'missing' {
  const folder = userFolder(workspace);
  const present = timers(unitsIn(workspace, folder).map(({ name }) => name));
  const enabled = present.filter((name) => fs.existsSync(path.join(folder, 'timers.target.wants', name)));
  if (enabled.length === 0) return 'missing';
  const { written, removed } = compare(workspace, folder, planUnits(workspace, tools).units);
  return written.length + removed.length === 0 && enabled.length === present.length ? 'current' : 'stale';
}
