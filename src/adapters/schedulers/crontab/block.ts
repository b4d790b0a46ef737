// A workspace's block of lines.

import { usageError } from '../../../base/errors.ts';
import { oneLine } from '../../../base/text.ts';
import { JOB } from '../../../config/keys/job.ts';
import { type Daemon, variablesRead } from './dialect.ts';
import { argvFor, cronCommand, type ScheduledJob } from './entries.ts';
import { portable, readFields, timesOf } from './fields.ts';
import { beginMark, endMark } from './marks.ts';
import type { Site, Tools } from './record.ts';
import { looksSecret } from './secret-variables.ts';
import { assignment, CRON_SHELL, cronWord, fitsCron, type Variables } from './syntax.ts';
import { type Crossing, candidates, clocksAgree, timesAtChanges } from './zones.ts';

type Surroundings = {
  site: Site;
  tools: Tools;
  daemon: Daemon;
  /** From the workspace's zone to the daemon's. */
  zones: Crossing;
  /** What the operator's lines have set by the time that cron reaches the block. */
  above: Variables;
  imported: readonly string[];
};

/** Variables that cannot simply be absent. They are given cron's own values instead. */
const ALWAYS_SET = ['PATH', 'HOME', 'SHELL', 'LOGNAME'];

/** The variables from above that must not reach a job. TZ would also move the wrapper's idea of the schedule. */
function unwanted({ job, settings }: ScheduledJob, { above, imported }: Surroundings): string[] {
  const own = [...Object.keys(settings.env ?? {}), ...(settings.secrets ?? []), ...ALWAYS_SET];
  const isForeign = (name: string, value: string): boolean =>
    !own.includes(name) && (imported.includes(job) || looksSecret(name, value));
  return Object.entries(above)
    .filter(([name, value]) => /^\w+$/.test(name) && (name === 'TZ' || isForeign(name, value)))
    .map(([name]) => name);
}

/** Whether the clocks going forward swallow one of a schedule's times. */
function meetsGap(schedule: string, zones: Crossing): boolean {
  const fields = readFields(schedule);
  return fields !== undefined && timesAtChanges(schedule, zones).some((time) => !timesOf(fields).includes(time));
}

/** A line's five fields. With `ticks` they fire more often than the schedule, and --if-due picks the slots. */
function timing(
  { builtin, schedule, settings }: ScheduledJob,
  { daemon, zones }: Surroundings,
): { text: string; ticks: boolean } {
  const catchUp = !builtin?.isWatchdog && (settings.catchUp ?? JOB.defaults.catchUp);
  const needsTicks = catchUp || !clocksAgree(zones) || (!daemon.dialect.makesUpGap && meetsGap(schedule, zones));
  if (needsTicks && readFields(schedule)) return { text: candidates(schedule, zones, catchUp), ticks: true };
  const { text, isWider } = portable(schedule, daemon.dialect);
  return { text, ticks: isWider };
}

/** Variables are set on the line itself, where they cannot leak to the lines below. */
function jobLine(entry: ScheduledJob, around: Surroundings): string {
  const { job, settings } = entry;
  const { site, tools, daemon, above } = around;
  const { text, ticks } = timing(entry, around);
  const isImported = around.imported.includes(job);
  const path = isImported ? above.PATH !== undefined && daemon.dialect.path : tools.path;
  const names = unwanted(entry, around);
  const command = [
    names.length > 0 && `unset ${names.join(' ')};`,
    settings.cwd === undefined && `cd ${cronWord(site.home)} &&`,
    isImported && above.HOME !== undefined && `HOME=${cronWord(daemon.userHome)}`,
    path && `PATH=${cronWord(path)}`,
    cronCommand(tools, argvFor(entry, site, tools, ticks ? '--if-due' : '--scheduled')),
  ]
    .filter(Boolean)
    .join(' ');
  if (!fitsCron(command)) {
    throw usageError(
      `The line for ${job} would be ${Buffer.byteLength(command)} bytes, and cron takes under 1,000. ` +
        'Give a shorter --path, or move the workspace to a shorter one.',
    );
  }
  if (daemon.dialect.name === 'busybox' && command.includes('#')) {
    throw usageError(
      `The line for ${job} would have a #, at which BusyBox cuts it. Give a --path without one, or move the workspace.`,
    );
  }
  return `${text} ${command}`;
}

/** The variables that cron itself reads, which only a line of their own can set. */
function cronSettings({ above, daemon, imported }: Surroundings, entry?: ScheduledJob): Variables {
  const inherited = {
    SHELL: above.SHELL ?? CRON_SHELL,
    MAILTO: above.MAILTO ?? daemon.mailto,
    CRON_TZ: above.CRON_TZ ?? daemon.zone,
    RANDOM_DELAY: above.RANDOM_DELAY ?? daemon.randomDelay,
  };
  if (!entry) return variablesRead(daemon.dialect, inherited);
  const MAILTO = entry.settings.env?.MAILTO ?? (imported.includes(entry.job) ? daemon.mailto : inherited.MAILTO);
  // A line that cronie delays would be past its slot, or in the next one.
  return variablesRead(daemon.dialect, { SHELL: CRON_SHELL, MAILTO, CRON_TZ: daemon.zone, RANDOM_DELAY: '0' });
}

export function renderCrontabBlock(entries: readonly ScheduledJob[], around: Surroundings): string[] {
  const { site, zones, daemon } = around;
  let inForce = cronSettings(around);
  const switchTo = (wanted: Variables): string[] => {
    const changed = Object.entries(wanted).filter(([name, value]) => inForce[name] !== value);
    inForce = wanted;
    // BusyBox would take quotes for part of the value.
    const isBare = daemon.dialect.name === 'busybox';
    return changed.map(([name, value]) => (isBare ? `${name}=${oneLine(value)}` : assignment(name, value)));
  };
  return [
    beginMark(site),
    '# Made from loopkeeper.yaml by "loopkeeper crontab --install", which overwrites edits to this block.',
    ...(clocksAgree(zones)
      ? []
      : [`# Schedules are in ${zones.from} and cron counts in ${zones.to}, so --if-due picks the right tick.`]),
    ...entries.flatMap((entry) => [...switchTo(cronSettings(around, entry)), jobLine(entry, around)]),
    // Whatever was changed is put back for the lines below.
    ...switchTo(cronSettings(around)),
    endMark(site),
  ];
}
