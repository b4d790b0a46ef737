// A workspace's jobs as systemd user units: a timer and a service for each.

import { usageError } from '../../../base/errors.ts';
import { oneLine, sha256, shellWord } from '../../../base/text.ts';
import { JOB } from '../../../config/keys/job.ts';
import { argvFor, type ScheduledJob, starter } from '../crontab/entries.ts';
import { hoursOf, listText, minutesOf, readFields, WEEKDAYS } from '../crontab/fields.ts';
import type { Site, Tools } from '../crontab/record.ts';
import { crontabText } from '../crontab/syntax.ts';
import { CATCH_UP_MINUTES, type Crossing, timesAtChanges } from '../crontab/zones.ts';

export type Unit = { name: string; text: string };

type Setting = { site: Site; tools: Tools; zone: string | undefined; toUtc: Crossing };

export const unitPrefix = ({ id }: Site): string => `loopkeeper-${id}-`;

export const UNIT_MARK = '# Made from loopkeeper.yaml by "loopkeeper systemd", which overwrites edits to this file.';

const AT_STARTUP = 'OnStartupSec=1s';

/** Starting such a timer would run its job at once, and `@reboot` asks for no such thing. */
export const waitsForBoot = ({ text }: Unit): boolean => text.includes(AT_STARTUP);

function plain(text: string): string {
  if (/\p{Cc}/u.test(text))
    throw usageError(`A unit cannot hold the control character in "${oneLine(text)}". Rename it.`);
  return text.replaceAll('%', '%%');
}

const quoted = (text: string): string =>
  /^[\w@+:,./=-]+$/.test(text) ? text : `"${plain(text).replace(/["\\]/g, '\\$&')}"`;

/** A unit's name is ASCII, and a job's need not be. */
const asciiName = (job: string): string =>
  /^[\w.-]+$/.test(job) ? job : `${job.replace(/[^\w.-]+/g, '_')}-${sha256(job).slice(0, 6)}`;

export function unitsFor(entry: ScheduledJob, { site, tools, zone, toUtc }: Setting): Unit[] {
  const { job, schedule, settings, builtin } = entry;
  const calendars = calendarsOf(schedule, zone);
  const atBoot = calendars.length === 0;
  const ticks =
    atBoot || builtin?.isWatchdog ? [] : extraTicks(schedule, toUtc, settings.catchUp ?? JOB.defaults.catchUp);
  // A timer also fires on waking from sleep, and whether a late run is wanted is for catchUp to say.
  const argv = argvFor(entry, site, tools, atBoot ? '--scheduled' : '--if-due');
  // systemd expands no pattern.
  const words = ['/bin/sh', '-c', `exec ${starter(tools, shellWord)} "$@"`, 'sh', ...argv];
  const head = [UNIT_MARK, '[Unit]', `Description=loopkeeper: ${job}`];
  const service = [
    ...head,
    '',
    '[Service]',
    'Type=oneshot',
    // The slash keeps a space or a backslash from ending the line.
    `WorkingDirectory=${plain(site.home)}/`,
    `Environment=${quoted(`PATH=${tools.path}`)}`,
    'UnsetEnvironment=TZ',
    `ExecStart=${words.map((word) => quoted(word.split('$').join('$$'))).join(' ')}`,
    // As under cron, the wrapper decides what outlives a run. systemd would also end the process that sends its alert.
    ...(settings.keepLeftovers === false ? [] : ['KillMode=process']),
    // Exit 1 is the watchdog's answer that something else is wrong.
    ...(builtin?.isWatchdog ? ['SuccessExitStatus=1'] : []),
  ];
  const timer = [
    ...head,
    '',
    '[Timer]',
    ...(atBoot ? [AT_STARTUP] : [...calendars, ...ticks].map((calendar) => `OnCalendar=${calendar}`)),
    'AccuracySec=1s',
    '',
    '[Install]',
    'WantedBy=timers.target',
  ];
  const name = unitPrefix(site) + asciiName(job);
  return [
    { name: `${name}.service`, text: crontabText(service) },
    { name: `${name}.timer`, text: crontabText(timer) },
  ];
}

// A cron schedule as systemd's OnCalendar expressions.

const twoDigits = (n: number): string => String(n).padStart(2, '0');

const part = (numbers: number[], size: number): string =>
  numbers.length === size ? '*' : listText(numbers, '..', twoDigits);

/** systemd's week starts on Monday, and a range may not wrap. */
function weekdaysText(weekdays: number[]): string {
  const name = (n: number): string => (WEEKDAYS[n % 7] ?? '').replace(/^./, (first) => first.toUpperCase());
  const sundayLast = weekdays.map((n) => n || 7);
  return weekdays.length === 7 ? '' : listText(sundayLast, '..', name);
}

/** None for `@reboot`. systemd wants both kinds of day to match where cron wants either, and that takes two. */
export function calendarsOf(schedule: string, zone: string | undefined): string[] {
  const fields = readFields(schedule);
  if (!fields) return [];
  const { minutes, hours, days, months, weekdays, eitherDay } = fields;
  const on = (weekday: string, day: string): string =>
    [weekday, `*-${part(months, 12)}-${day}`, `${part(hours, 24)}:${part(minutes, 60)}:00`, zone]
      .filter(Boolean)
      .join(' ');
  const [weekday, day] = [weekdaysText(weekdays), part(days, 31)];
  return eitherDay ? [on('', day), on(weekday, '*')] : [on(weekday, day)];
}

/** More ticks for `--if-due`: systemd passes over a time that a change of clocks skips or repeats, and cron does not. */
export function extraTicks(schedule: string, toUtc: Crossing, catchUp: boolean): string[] {
  const times = timesAtChanges(schedule, toUtc);
  return [
    ...(times.length > 0 ? [`*-*-* ${part(hoursOf(times), 24)}:${part(minutesOf(times), 60)}:00 UTC`] : []),
    ...(catchUp ? [`*-*-* *:00/${CATCH_UP_MINUTES}:00`] : []),
  ];
}
