// One crontab line as a job that does the same thing at the same time.

import { type Daemon, variablesRead } from '../../../adapters/schedulers/crontab/dialect.ts';
import { liftRedirects } from '../../../adapters/schedulers/crontab/redirects.ts';
import { holdsSecret, sortVariables } from '../../../adapters/schedulers/crontab/secret-variables.ts';
import {
  CRON_SHELL,
  type JobLine,
  rowsOf,
  splitInput,
  type Variables,
} from '../../../adapters/schedulers/crontab/syntax.ts';
import { STRAY_BYTE } from '../../../adapters/schedulers/crontab/table.ts';
import { type Crossing, clocksAgree, translate } from '../../../adapters/schedulers/crontab/zones.ts';
import { shellWord } from '../../../base/text.ts';
import { readScalar } from '../../../config/read-value.ts';
import type { Command, JobConfig } from '../../../config/schema.ts';
import * as is from '../../../config/values.ts';
import { extensionObjection } from './extensions.ts';
import { nameFor } from './names.ts';
import { timingObjection } from './timing.ts';

export type Converted = {
  name: string;
  settings: JobConfig & { command: Command };
  secrets: Variables;
  /** What the operator would not expect. */
  notes: string[];
};

export type Refused = { why: string };

export type Clocks = { daemon: Daemon; toWorkspace(zone: string): Crossing };

const CUT_SHORT = 'its first % ends the command, as it did under cron. A date format needed \\%';

function scheduleFor(
  { schedule, above }: JobLine,
  { daemon, toWorkspace }: Clocks,
): Refused | { schedule: string; notes: string[] } {
  const why = timingObjection(schedule, daemon.dialect);
  if (why) return { why };
  const asked = above.CRON_TZ ?? above.TZ;
  const askedZone = readScalar(is.timezone, asked).value;
  const zone = daemon.dialect.name === 'cronie' && above.CRON_TZ ? askedZone : daemon.zone;
  if (zone === undefined) return { why: `CRON_TZ=${asked} is not a time zone` };

  const zones = toWorkspace(zone);
  const translated = translate(schedule, zones);
  if (translated === undefined) {
    return {
      why:
        `it fires by the clock of ${zone}, and no schedule in the workspace's ${zones.to} keeps that time all year. ` +
        `Set timezone: ${zone}, or declare the job by hand`,
    };
  }
  const wasIgnored = askedZone !== undefined && toWorkspace(askedZone).shifts.join() !== zones.shifts.join();
  const notes: string[] = [];
  if (wasIgnored) {
    const variable = above.CRON_TZ ? 'CRON_TZ' : 'TZ';
    notes.push(`this cron does not schedule by ${variable}, so the line fired by ${zone} time, and the job does too`);
  }
  if (!clocksAgree(zones) && translated !== schedule)
    notes.push(`"${schedule}" in ${zone} is "${translated}" in ${zones.to}`);
  return { schedule: translated, notes };
}

function commandFor(text: string, input: string, shell: string): Command {
  if (input === '') return shell === CRON_SHELL ? text : [shell, '-c', text];
  return `printf '%s\\n' ${rowsOf(input).map(shellWord).join(' ')} | ${shellWord(shell)} -c ${shellWord(text)}`;
}

function objection(line: JobLine, inPlace: boolean): string | undefined {
  if (STRAY_BYTE.test([line.command, ...Object.values(line.above)].join()))
    return 'it, or a variable above it, is not UTF-8 text';
  if (/^root\s/.test(line.command)) return 'it names a user, as a system crontab does. Take "root" out';
  if (inPlace || !holdsSecret(line.command)) return undefined;
  return 'it seems to hold a secret, which would end up in loopkeeper.yaml. Set that as a variable above it, and use $NAME';
}

/**
 * `atBlock` is what the crontab has set where the block stands. Without it, the line is wrapped in place, and keeps its
 * command and variables in the crontab; the caller leaves those out.
 */
export function convertLine(line: JobLine, clocks: Clocks, atBlock: Variables | undefined): Converted | Refused {
  const { daemon } = clocks;
  const why = objection(line, atBlock === undefined) ?? extensionObjection(line, daemon, atBlock);
  if (why) return { why };
  const timing = scheduleFor(line, clocks);
  if ('why' in timing) return timing;

  const variables = variablesRead(daemon.dialect, line.above);
  const { plain, secret } = sortVariables(variables);
  const shell = plain.SHELL || daemon.shell;
  const { command: whole, input } = splitInput(line.command, daemon.dialect.percent);
  if (/^\s*(#|$)/.test(whole)) return { why: 'it has no command' };
  const unread = Object.keys(line.above).filter((name) => !(name in variables) && name !== 'PATH');
  // A space after a backslash belongs to the command.
  const { command, outputs, note } = liftRedirects(whole.replace(/(?<!\\)\s+$/, ''), plain, shell);
  const isCutShort = input !== '' && /\+['"]?$/.test(whole);
  return {
    name: nameFor(command),
    settings: {
      schedule: timing.schedule,
      command: commandFor(command, input, shell),
      cwd: plain.HOME || '~',
      env: Object.keys(plain).length > 0 ? plain : undefined,
      secrets: Object.keys(secret).length > 0 ? Object.keys(secret) : undefined,
      ...outputs,
      // Cron mails whatever a job prints, and lets whatever it starts live on.
      quiet: false,
      keepLeftovers: true,
    },
    secrets: secret,
    notes: [
      ...timing.notes,
      ...(unread.length > 0 ? [`this cron never gave it ${unread.join(', ')}, so the job does without too`] : []),
      ...(note ? [note] : []),
      ...(isCutShort ? [CUT_SHORT] : []),
    ],
  };
}
