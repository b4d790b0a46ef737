// The operator's own lines that start one of the workspace's jobs.

import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { resolvePath } from '../../../base/files.ts';
import { pathIn, tokenize, unquote } from '../../../base/shell.ts';
import { type HasFeatures, isBuiltin } from '../../../config/features.ts';
import type { JobConfig } from '../../../config/schema.ts';
import type { Workspace } from '../../../config/workspace.ts';
import { type ScheduledJob, scheduledJobs } from './entries.ts';
import { type MarkedLine, markedJobs } from './marks.ts';
import { fingerprint, type Origins, type Site, siteOf } from './record.ts';
import { liftRedirects } from './redirects.ts';
import { sortVariables } from './secret-variables.ts';
import { type JobLine, splitInput } from './syntax.ts';

export const operatorsJobs = (lines: readonly MarkedLine[]): JobLine[] =>
  lines.flatMap((line) => (line.kind === 'job' && line.block === undefined ? [line] : []));

const commandOf = (line: JobLine): string => splitInput(line.command, 'keeps-backslashes').command.trim();

/** The job that a line starts through one of our programs, and the workspace, if the line shows which. */
export function ownCall(
  workspace: HasFeatures,
  line: JobLine,
): { job: string | undefined; home: string | undefined } | undefined {
  const words = (tokenize(commandOf(line)) ?? []).map(({ text }) => text);
  const programs = words.map((word) => path.basename(unquote(word), '.cjs'));
  const isOperand = (i: number): boolean => /^(cd|--home|\d?[<>]+)$/.test(words[i - 1] ?? '');
  const at = programs.findIndex(
    (name, i) => !isOperand(i) && (/^(loop-run|schedule-gate)$/.test(name) || isBuiltin(workspace, name)),
  );
  if (at < 0) return undefined;
  const after = (flag: string): string | undefined =>
    words.includes(flag) ? words[words.indexOf(flag) + 1] : undefined;
  const joined = words.map((word) => /^(?:--home|LOOPKEEPER_HOME)=(.+)/s.exec(word)?.[1]).find(Boolean);
  const given = after('--home') ?? joined;
  const home = given
    ? pathIn(given, line.above)
    : (line.above.LOOPKEEPER_HOME ?? pathIn(after('cd') ?? '', line.above));
  const named = words.find((word, i) => i > at && !word.startsWith('-') && !isOperand(i));
  return { job: isBuiltin(workspace, programs[at] ?? '') ? programs[at] : named && unquote(named), home };
}

/** Whether a line runs `job` in this workspace. One that names no workspace gets the default. */
export function startsJob(workspace: Workspace, site: Site, line: JobLine, job: string): boolean {
  const call = ownCall(workspace, line);
  if (call?.job !== job) return false;
  const home = resolvePath(call.home ?? '~/.loopkeeper', workspace.env.HOME ?? '/', workspace.env);
  return siteOf({ home }).id === site.id;
}

/**
 * Whether a job stands for a line: it was imported from it, or says the same. While a job's own line is still there as
 * a comment, the same words under other variables are another job.
 */
export function standsFor(
  job: string,
  settings: JobConfig,
  line: JobLine,
  origins: Origins,
  marked: string[],
): boolean {
  const sameVariables = (): boolean => isDeepStrictEqual(sortVariables(line.above).plain, { ...settings.env });
  if (Object.hasOwn(origins.lines, job)) {
    return origins.lines[job] === fingerprint(line) && (!marked.includes(job) || sameVariables());
  }
  // An imported job that the operator has renamed has no origin, and has its redirections in its settings.
  const lifted = () => liftRedirects(commandOf(line), line.above, '/bin/sh');
  const sameWords =
    settings.schedule === line.schedule &&
    (settings.command === commandOf(line) ||
      (settings.command === lifted().command && settings.stdoutFile === lifted().outputs.stdoutFile));
  return sameWords && (settings.cwd ?? '~') === '~' && (settings.env === undefined || sameVariables());
}

/** Leaves out each job that a line certainly starts already, and warns of those that one may. */
export function withoutRivals(
  workspace: Workspace,
  lines: readonly MarkedLine[],
  origins: Origins,
): { entries: ScheduledJob[]; warnings: string[] } {
  const site = siteOf(workspace);
  const marked = markedJobs(lines, site);
  const theirs = operatorsJobs(lines).map((line) => ({
    line,
    calls: ownCall(workspace, line)?.job,
    bare: commandOf(line).split(/\s+[\d&]?>/)[0],
  }));
  const warnings: string[] = [];
  const entries = scheduledJobs(workspace).filter(({ job, settings }) => {
    const wrapper = theirs.find(({ line, calls }) => calls === job && startsJob(workspace, site, line, job));
    const rival = wrapper ?? theirs.find(({ line }) => standsFor(job, settings, line, origins, marked));
    const suspect = theirs.find(({ bare, calls }) => calls === job || bare === settings.command);
    if (rival) {
      warnings.push(
        `${job} is left out, or it would be scheduled twice: crontab line ${rival.line.number} runs it. ` +
          `Delete that line and install again${wrapper ? '' : ', or take it over with "loopkeeper import crontab"'}.`,
      );
    } else if (suspect) {
      warnings.push(
        `${job} may be scheduled twice: crontab line ${suspect.line.number} looks like it. If so, delete that line.`,
      );
    }
    return !rival;
  });
  return { entries, warnings };
}
