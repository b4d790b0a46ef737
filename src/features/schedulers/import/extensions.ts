// What a line asks of cron itself, beyond a time and a command. A job's line in the block would not ask the same.
import type { Daemon } from '../../../adapters/schedulers/crontab/dialect.ts';
import type { JobLine, Variables } from '../../../adapters/schedulers/crontab/syntax.ts';
import { tokenize } from '../../../base/shell.ts';

const FLAGS: Record<string, string> = {
  n: 'mail only after a failure',
  q: "keep it out of cron's log",
  s: 'run one at a time',
};

/** Cron reads these itself, and no line can unset one. So a job can have only the value that the block has. */
const READ_BY_CRON = ['MAILFROM', 'CONTENT_TYPE', 'CONTENT_TRANSFER_ENCODING', 'MLS_LEVEL', 'CRON_WITHIN'];

function optionObjection({ command }: JobLine, { dialect }: Daemon): string | undefined {
  const [word = ''] = command.split(/\s/);
  if (word.startsWith('-')) {
    const meanings = [...word].flatMap((letter) => FLAGS[letter] ?? []).join(', ');
    return `its ${word} is an option for cron${meanings && ` (${meanings})`}, which a job cannot have. Take it out`;
  }
  if (word === '@AppleNotOnBattery') return `its ${word} has cron skip it on battery power, and a job would not`;
  const [tag] = /^(?:ID|FREQ|AFTER)=/.exec(word) ?? [];
  if (!tag || (dialect.name !== 'dcron' && dialect.name !== 'unknown')) return undefined;
  return `to dcron its ${tag} is an option that orders or spaces runs. Declare the job by hand, with after or catchUp`;
}

function busyboxObjection({ schedule, command, raw, isContinued }: JobLine): string | undefined {
  if (isContinued || raw.endsWith('\\'))
    return 'BusyBox joins a line that ends in \\ to the next. Write the two as one line';
  const hash = schedule.startsWith('@') ? -1 : command.indexOf('#');
  const isComment = (tokenize(command)?.at(-1)?.end ?? Infinity) <= hash;
  return hash < 0 || isComment ? undefined : 'BusyBox cuts its command at the #, and a job would run all of it';
}

/** `atBlock` is what the crontab has set where the job's line would go. Without it, the line stays where it is. */
function variableObjection({ above }: JobLine, daemon: Daemon, atBlock: Variables | undefined): string | undefined {
  if (!atBlock) return undefined;
  const { name, variables } = daemon.dialect;
  const delay = Number.parseInt(above.RANDOM_DELAY ?? daemon.randomDelay, 10);
  if (name === 'cronie' && delay > 0)
    return `RANDOM_DELAY starts it up to ${delay} minutes late, and a job starts on time. Put RANDOM_DELAY=0 above it`;
  // Only later versions of BusyBox read PATH. Under the same line, the job fares as the original did with either.
  const fixed = name === 'busybox' ? ['PATH'] : variables ? [] : READ_BY_CRON;
  const other = fixed.find((each) => above[each] !== atBlock[each]);
  return other && `cron itself reads ${other}, and loopkeeper's block would have another. Set it once, at the top`;
}

export const extensionObjection = (line: JobLine, daemon: Daemon, atBlock: Variables | undefined): string | undefined =>
  optionObjection(line, daemon) ??
  (daemon.dialect.name === 'busybox' ? busyboxObjection(line) : undefined) ??
  variableObjection(line, daemon, atBlock);
