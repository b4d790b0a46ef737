// Which lines become which jobs.
import { isDeepStrictEqual } from 'node:util';
import type { Dialect } from '../../../adapters/schedulers/crontab/dialect.ts';
import { localDaemon } from '../../../adapters/schedulers/crontab/dialect.ts';
import type { Origins } from '../../../adapters/schedulers/crontab/record.ts';
import { ownCall, standsFor } from '../../../adapters/schedulers/crontab/rivals.ts';
import { withSecret } from '../../../adapters/schedulers/crontab/secret-variables.ts';
import { crontabEditor, wordsPicked } from '../../../adapters/schedulers/crontab/self-edit.ts';
import type { JobLine, Variables } from '../../../adapters/schedulers/crontab/syntax.ts';
import { splitInput } from '../../../adapters/schedulers/crontab/syntax.ts';
import { type Crossing, crossing } from '../../../adapters/schedulers/crontab/zones.ts';
import type { Result } from '../../../base/errors.ts';
import { resolvePath } from '../../../base/files.ts';
import { parseEnv } from '../../../base/secrets/env-file.ts';
import { isBuiltin } from '../../../config/features.ts';
import type { JobConfig } from '../../../config/schema.ts';
import type { Workspace } from '../../../config/workspace.ts';
import { type Clocks, type Converted, convertLine, type Refused } from './convert.ts';
import { distinctNames, type Named, scriptOf, withTime } from './distinct.ts';
import { nameFor } from './names.ts';

/** Why the lines that edit the crontab, and those that they edit, have to stay: as jobs, the edit would miss them. */
function editedLines(lines: readonly JobLine[], dialect: Dialect, home: string): Map<JobLine, string> {
  const reasons = new Map<JobLine, string>();
  for (const line of lines) {
    const { command, input } = splitInput(line.command, dialect.percent);
    const env = { HOME: home, PATH: dialect.path, ...line.above };
    const editor = crontabEditor(`${command}\n${input}`, env.HOME, env);
    if (editor === undefined) continue;
    reasons.set(
      line,
      'it edits the crontab, itself or in its script, and as a job it would not find its own line there',
    );
    for (const word of wordsPicked(editor)) {
      for (const other of lines.filter((each) => !reasons.has(each) && each.command.includes(word)))
        reasons.set(other, `line ${line.number} edits the lines that have "${word}", and would not reach a job`);
    }
  }
  return reasons;
}

export type Taken = Converted & { line: JobLine; existing: JobConfig | undefined };

type Choice = { taken: Taken[]; refused: (Refused & { line: JobLine })[]; envFile: string };

type Situation = {
  origins: Origins;
  /** The jobs whose lines are already comments in the crontab. */
  marked: string[];
  /** False for a line that is only in a file: there, one that was imported is not turned into a comment. */
  isInstalled(line: JobLine): boolean;
  envFile: string;
  /** What the crontab has set where the block stands, or will. */
  atBlock: Variables;
  /** Given when lines are wrapped in place: says whether one's wrapped form is short enough. */
  fitsInPlace: ((job: Converted) => boolean) | undefined;
};

function clocksOf({ config, now, env }: Workspace): Clocks {
  const daemon = localDaemon(env);
  const known = new Map<string, Crossing>();
  function toWorkspace(zone: string): Crossing {
    const found = known.get(zone) ?? crossing(zone, config.timezone ?? daemon.zone, now());
    known.set(zone, found);
    return found;
  }
  return { daemon, toWorkspace };
}

function addSecrets(envFile: string, secrets: Variables): Result<string> {
  let text = envFile;
  for (const [name, value] of Object.entries(secrets)) {
    const held = parseEnv(text)[name];
    if (held === value) continue;
    if (held !== undefined)
      return { problem: `its ${name} is not the one that .env has. Rename one, or make them the same` };
    const longer = /^\w+$/.test(name) ? withSecret(text, name, value) : undefined;
    if (longer === undefined)
      return { problem: `its ${name} cannot be written to .env so that it reads back the same` };
    text = longer;
  }
  return { value: text };
}

/** A line that a job stands for already keeps that job's name. The others are told from each other and from the jobs. */
function withNames(workspace: Workspace, found: (Converted & { line: JobLine })[], situation: Situation): Taken[] {
  const { jobs = {} } = workspace.config;
  const { origins, marked, isInstalled } = situation;
  const claimed = new Set<string>();
  // A name is also a file's name, and macOS does not tell case apart.
  const used = new Set(Object.keys(jobs).map((job) => job.toLowerCase()));
  const isFree = (name: string): boolean => !used.has(name) && !isBuiltin(workspace, name);
  const matched = found.map((each) => {
    const isSame = ([job, settings]: [string, JobConfig]): boolean =>
      standsFor(job, settings, each.line, origins, isInstalled(each.line) ? marked : []) ||
      (['schedule', 'command', 'cwd', 'env', 'stdoutFile'] as const).every((key) =>
        isDeepStrictEqual(settings[key], each.settings[key]),
      );
    const [known, existing] = Object.entries(jobs).find((entry) => !claimed.has(entry[0]) && isSame(entry)) ?? [];
    if (known) claimed.add(known);
    return { each, known, existing };
  });
  const declared: Named[] = Object.entries(jobs).map(([job, settings]) => ({
    name: settings.command ? nameFor(scriptOf(settings)) : job,
    settings,
  }));
  const names = distinctNames([...declared, ...matched.flatMap(({ each, known }) => (known ? [] : each))]);
  return matched.map(({ each, known, existing }) => {
    const distinct = names.get(each) ?? each.name;
    const isTwin = [...names].some(([other, name]) => other !== each && name === distinct);
    const stem = isFree(distinct) || isTwin ? distinct : withTime(distinct, each.settings);
    let name = known ?? stem;
    for (let copy = 2; !known && !isFree(name); copy += 1) name = `${stem}-${copy}`;
    used.add(name);
    const [twin] =
      Object.entries(jobs).find(([, { command }]) => isDeepStrictEqual(command, each.settings.command)) ?? [];
    const notes = twin && !known ? [`${twin} has the same command. If this line replaces it, delete that job`] : [];
    return { ...each, name, existing, notes: [...each.notes, ...notes] };
  });
}

export function chooseJobs(workspace: Workspace, lines: readonly JobLine[], situation: Situation): Choice {
  const { fitsInPlace } = situation;
  const clocks = clocksOf(workspace);
  const edited = editedLines(lines, clocks.daemon.dialect, resolvePath('~', '/', workspace.env));
  const refused: Choice['refused'] = [];
  let { envFile } = situation;
  const found = lines.flatMap((line) => {
    const refuse = ({ why }: Refused): never[] => {
      refused.push({ line, why });
      return [];
    };
    const job = ownCall(workspace, line)
      ? { why: 'it already runs through loopkeeper' }
      : convertLine(line, clocks, fitsInPlace ? undefined : situation.atBlock);
    if ('why' in job) return refuse(job);
    const why = edited.get(line);
    if (why) return refuse({ why });
    if (fitsInPlace?.(job) === false)
      return refuse({ why: 'wrapped, it would be too long for cron. Move its command to a script' });
    const longer = addSecrets(envFile, job.secrets);
    if (longer.problem !== undefined) return refuse({ why: longer.problem });
    envFile = longer.value;
    return [{ ...job, line }];
  });
  return { taken: withNames(workspace, found, situation), refused, envFile };
}
