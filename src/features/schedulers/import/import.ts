// Taking a crontab's lines over as jobs.

import { cronCommand, launcher } from '../../../adapters/schedulers/crontab/entries.ts';
import { cronTools, MOVED, planBlock } from '../../../adapters/schedulers/crontab/install.ts';
import {
  keptIn,
  keptMark,
  type MarkedLine,
  markedJobs,
  markedLines,
} from '../../../adapters/schedulers/crontab/marks.ts';
import {
  fingerprint,
  readInstallation,
  readOrigins,
  recordInstallation,
  type Site,
  siteOf,
  type Tools,
  writeOrigins,
} from '../../../adapters/schedulers/crontab/record.ts';
import { operatorsJobs, ownCall } from '../../../adapters/schedulers/crontab/rivals.ts';
import { readEnvFile, writeEnvFile } from '../../../adapters/schedulers/crontab/secret-variables.ts';
import {
  type CrontabLine,
  crontabText,
  fitsCron,
  type JobLine,
  variablesAfter,
} from '../../../adapters/schedulers/crontab/syntax.ts';
import { replaceTable, requireUnchanged, type Table } from '../../../adapters/schedulers/crontab/table.ts';
import { usageError } from '../../../base/errors.ts';
import { argvOf } from '../../../base/processes/program.ts';
import { parseEnv } from '../../../base/secrets/env-file.ts';
import type { ConfigChange } from '../../../config/edit/edit.ts';
import { isEnabled } from '../../../config/features.ts';
import type { JobConfig } from '../../../config/schema.ts';
import { secretsPath, type Workspace } from '../../../config/workspace.ts';
import { initWorkspace } from '../../../core/workspace/init.ts';
import { type CrontabChange, type CrontabEdit, differs, draftConfig, saveConfig } from './change.ts';
import { chooseJobs, type Taken } from './choose.ts';
import type { Converted } from './convert.ts';
import { LONGEST_NAME } from './distinct.ts';

/** Lines are read from `source` and are taken out of `table`. In place, they are wrapped where they stand. */
export type ImportRequest = { source: Table; table: Table; inPlace: boolean };

export type CrontabImport = CrontabChange & {
  jobs: { name: string; line: number; settings: JobConfig; notes: string[] }[];
  skipped: { line: number; why: string }[];
  envFile: CrontabEdit;
  movedSecrets: string[];
};

/** It has no --scheduled, which would skip runs in silence once the line's schedule was edited and the config's not. */
function wrapped({ name, settings }: Converted, site: Site, tools: Tools): string {
  const words = [...launcher(tools, 'loop-run'), name, '--home', site.home, '--', ...argvOf(settings.command)];
  return cronCommand(tools, words);
}

/** A job that is there already keeps whatever else the operator has given it. */
function settingsFor({ settings, existing = {} }: Taken, inPlace: boolean): JobConfig {
  const given = Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
  const secrets = [...new Set([...(existing.secrets ?? []), ...(settings.secrets ?? [])])];
  return {
    ...given,
    env: settings.env ? { ...existing.env, ...settings.env } : existing.env,
    secrets: secrets.length > 0 ? secrets : undefined,
    enabled: undefined,
    ...(inPlace ? { command: undefined, env: existing.env, quiet: undefined } : {}),
  };
}

function configChanges(job: Taken, settings: JobConfig): ConfigChange[] {
  const entries = Object.entries(settings);
  if (job.existing) return entries.map(([key, value]) => ({ path: ['jobs', job.name, key], value }));
  return [{ path: ['jobs', job.name], value: Object.fromEntries(entries.filter(([, value]) => value !== undefined)) }];
}

/** The crontab with each taken line made a comment, as is each secret that no line needs any more. */
function commentOut(lines: MarkedLine[], taken: Taken[], site: Site, wrap?: (job: Taken) => string): string[] {
  const jobAt = new Map<CrontabLine, Taken>(taken.map((job) => [job.line, job]));
  return lines.flatMap((line, i) => {
    const job = jobAt.get(line);
    if (job) {
      const mark = keptMark(site, { kind: 'job', name: job.name, original: line.raw });
      return wrap ? [mark, `${job.line.schedule} ${wrap(job)}`] : [mark];
    }
    const kept = keptIn(line.raw, site);
    // The line was pasted in again beside its own comment. Putting both back would double it.
    if (kept?.kind === 'job' && lines.some((each) => jobAt.get(each)?.name === kept.name)) return [];
    if (line.kind !== 'variable') return [line.raw];
    const { name, value, raw } = line;
    // A line that we cannot read may be one that cron can.
    const mayRun = lines.slice(i).filter((each) => each.kind === 'job' || each.kind === 'unknown');
    const users = mayRun.filter((each) => each.block !== site.id && each.above[name] === value);
    if (users.length === 0 || !users.every((each) => jobAt.get(each)?.secrets[name] === value)) return [raw];
    const at = raw.indexOf(value, raw.indexOf('=') + 1);
    return [
      keptMark(site, { kind: 'secret', name, original: raw.slice(0, at) + MOVED + raw.slice(at + value.length) }),
    ];
  });
}

/**
 * The source's lines, each with its number there. Where one is also installed, the installed line stands in for it:
 * that is what has been running, and what has to go.
 */
function linesToTake(
  workspace: Workspace,
  offered: MarkedLine[],
  installed: MarkedLine[],
  site: Site,
): Map<JobLine, number> {
  const unmatched = new Set(operatorsJobs(installed));
  const wrappedBefore = markedJobs(offered, site);
  const fresh = operatorsJobs(offered).filter((line) => !wrappedBefore.includes(ownCall(workspace, line)?.job ?? ''));
  return new Map(
    fresh.map((line) => {
      const twin = [...unmatched].find(
        (each) => each.schedule === line.schedule && each.command.trim() === line.command.trim(),
      );
      if (twin) unmatched.delete(twin);
      return [twin ?? line, line.number];
    }),
  );
}

export async function planImport(
  workspace: Workspace,
  { source, table, inPlace }: ImportRequest,
): Promise<CrontabImport> {
  if (readInstallation(workspace, 'systemd')) {
    throw usageError(
      'systemd schedules this workspace, and import hands it to cron. Run "loopkeeper systemd --remove" first.',
    );
  }
  const [site, tools, known] = [siteOf(workspace), cronTools(workspace), readOrigins(workspace)];
  const before = table.read();
  const lines = markedLines(before, table.name);
  const offered = source === table ? lines : markedLines(source.read(), source.name);
  const marked = markedJobs(lines, site);

  const numbers = linesToTake(workspace, offered, lines, site);
  const envBefore = readEnvFile(secretsPath(workspace));
  const longestName = (job: Converted): Converted => ({ ...job, name: job.name.padEnd(LONGEST_NAME + 3, '-') });
  const fitsInPlace = inPlace ? (job: Converted) => fitsCron(wrapped(longestName(job), site, tools)) : undefined;
  const isInstalled = (line: JobLine): boolean => lines.some((each) => each === line);
  const choice = chooseJobs(workspace, [...numbers.keys()], {
    origins: known,
    marked,
    isInstalled,
    envFile: envBefore,
    atBlock: lines.find(({ block }) => block === site.id)?.above ?? variablesAfter(lines.map(({ raw }) => raw)),
    fitsInPlace,
  });
  const isDone = ({ existing, line }: Taken): boolean =>
    existing !== undefined && isEnabled(existing) && !isInstalled(line);
  const taken = choice.taken.filter((job) => !isDone(job));

  const changes = taken.flatMap((job) => configChanges(job, settingsFor(job, inPlace)));
  const edit = await draftConfig(workspace, changes);
  const prints = { ...known.lines, ...Object.fromEntries(taken.map(({ name, line }) => [name, fingerprint(line)])) };
  const text = crontabText(commentOut(lines, taken, site, inPlace ? (job) => wrapped(job, site, tools) : undefined));
  const plan = planBlock({ ...workspace, config: edit.config }, { name: table.name, text }, tools, {
    ...known,
    lines: prints,
  });
  const unknown = offered.filter(({ kind }) => kind === 'unknown');
  // A file's jobs can be in the config and yet in no block, if an earlier import got no further.
  const acts = choice.taken.length > 0;
  return {
    table,
    crontab: { before, after: acts ? plan.text : before },
    config: edit,
    envFile: { before: envBefore, after: choice.envFile },
    movedSecrets: Object.keys(parseEnv(choice.envFile)).filter((name) => !(name in parseEnv(envBefore))),
    origins: { lines: prints, addedBlock: known.addedBlock || !plan.hadBlock },
    installation: plan.installation,
    warnings: acts ? plan.warnings : [],
    jobs: taken.map((job) => ({
      name: job.name,
      line: numbers.get(job.line) ?? 0,
      settings: settingsFor(job, inPlace),
      notes: job.notes,
    })),
    skipped: [
      ...choice.refused.map(({ line, why }) => ({ line: numbers.get(line) ?? 0, why })),
      ...unknown.map(({ number }) => ({
        line: number,
        why: 'loopkeeper reads it neither as a variable, nor as a schedule and a command',
      })),
    ].sort((a, b) => a.line - b.line),
  };
}

/**
 * Until the last write, the original lines run and the new jobs are in no block. That one write swaps them, so a
 * crash at any point leaves each job scheduled once. Gives the backup's path.
 */
export function carryOutImport(workspace: Workspace, change: CrontabImport): string | undefined {
  const { table, crontab, config, envFile, origins, installation } = change;
  requireUnchanged(table, crontab.before);
  writeOrigins(workspace, origins);
  saveConfig(workspace, config);
  // This has git ignore .env before there is one.
  initWorkspace(workspace.home, false);
  if (differs(envFile)) writeEnvFile(secretsPath(workspace), envFile.after);
  const backup = replaceTable(workspace, table, crontab.before, crontab.after);
  if (installation) recordInstallation(workspace, 'cron', installation);
  return backup;
}
