// A workspace's block of lines.
import { WATCHDOG } from '../../store/builtin-loops.ts';
import { usageError } from '../../store/errors.ts';
import type { Daemon } from './daemon.ts';
import { argvFor, type Entry } from './entries.ts';
import { portable, readFields } from './fields.ts';
import { beginMark, endMark } from './marks.ts';
import type { Tools } from './record.ts';
import { looksSecret } from './secret-variables.ts';
import type { Site } from './site.ts';
import { cronCommand } from './starter.ts';
import { assignment, CRON_PATH, CRON_SHELL, cronWord, fitsCron, type Variables } from './syntax.ts';
import { type Crossing, candidates, clocksAgree } from './zones.ts';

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
function unwanted({ job, settings }: Entry, { above, imported }: Surroundings): string[] {
  const own = [...Object.keys(settings.env ?? {}), ...(settings.secrets ?? []), ...ALWAYS_SET];
  const isForeign = (name: string, value: string): boolean =>
    !own.includes(name) && (imported.includes(job) || looksSecret(name, value));
  return Object.entries(above)
    .filter(([name, value]) => /^\w+$/.test(name) && (name === 'TZ' || isForeign(name, value)))
    .map(([name]) => name);
}

/** Variables are set on the line itself, where they cannot leak to the lines below. */
function jobLine(entry: Entry, around: Surroundings): string {
  const { job, schedule, settings } = entry;
  const { site, tools, daemon, zones, above } = around;
  const catchUp = job !== WATCHDOG && (settings.catchUp ?? false);
  const ticks = readFields(schedule) !== undefined && (catchUp || !clocksAgree(zones));
  const isImported = around.imported.includes(job);
  const path = isImported ? above.PATH !== undefined && CRON_PATH : tools.path;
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
  return `${ticks ? candidates(schedule, zones, catchUp) : portable(schedule)} ${command}`;
}

/** The variables that cron itself reads, which only a line of their own can set. */
function cronSettings({ above, daemon, imported }: Surroundings, entry?: Entry): Variables {
  const inherited = {
    SHELL: above.SHELL ?? CRON_SHELL,
    MAILTO: above.MAILTO ?? daemon.user,
    CRON_TZ: above.CRON_TZ ?? daemon.zone,
  };
  if (!entry) return inherited;
  const MAILTO = entry.settings.env?.MAILTO ?? (imported.includes(entry.job) ? daemon.user : inherited.MAILTO);
  return { SHELL: CRON_SHELL, MAILTO, CRON_TZ: daemon.zone };
}

export function renderBlock(entries: readonly Entry[], around: Surroundings): string[] {
  const { site, zones } = around;
  let inForce = cronSettings(around);
  const switchTo = (wanted: Variables): string[] => {
    const changed = Object.entries(wanted).filter(([name, value]) => inForce[name] !== value);
    inForce = wanted;
    return changed.map(([name, value]) => assignment(name, value));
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
