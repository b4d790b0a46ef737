// A workspace's jobs as systemd user units: a timer and a service for each.

import { usageError } from '../../../base/errors.ts';
import { oneLine, sha256, shellWord } from '../../../base/text.ts';
import { JOB } from '../../../config/keys/job.ts';
import { argvFor, type ScheduledJob } from '../crontab/entries.ts';
import type { Tools } from '../crontab/record.ts';
import type { Site } from '../crontab/site.ts';
import { starter } from '../crontab/starter.ts';
import { crontabText } from '../crontab/syntax.ts';
import type { Crossing } from '../crontab/zones.ts';
import { calendarsOf, extraTicks } from './calendar.ts';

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
