// What a scheduler has to start for a workspace, whichever scheduler it is.

import path from 'node:path';
import { isInside } from '../../../base/files.ts';
import { tokenize, unquote } from '../../../base/shell.ts';
import { type BuiltinLoop, builtinLoop, isAgent, isBuiltin, isEnabled, scheduleOf } from '../../../config/features.ts';
import { JOB } from '../../../config/keys/job.ts';
import type { JobConfig } from '../../../config/schema.ts';
import { declaredJob, type Workspace } from '../../../config/workspace.ts';
import type { Site, Tools } from './record.ts';
import { cronWord, fitsCron, type JobLine } from './syntax.ts';

export type ScheduledJob = { job: string; schedule: string; settings: JobConfig; builtin?: BuiltinLoop };

/** A job with a schedule but no command is started by something else, and only watched here. */
export function scheduledJobs(workspace: Pick<Workspace, 'config' | 'agents' | 'features'>): ScheduledJob[] {
  const { config, features } = workspace;
  const declared = Object.keys(config.jobs ?? {}).filter((job) => !isBuiltin(workspace, job));
  return [...declared, ...Object.keys(features.loops)].flatMap((job) => {
    const settings = declaredJob(workspace, job) ?? {};
    const schedule = scheduleOf(workspace, job);
    const builtin = builtinLoop(workspace, job);
    const isOurs = builtin || settings.command !== undefined || isAgent(workspace, job);
    return schedule !== undefined && isOurs && isEnabled(settings) ? [{ job, schedule, settings, builtin }] : [];
  });
}

export const launcher = (tools: Tools, name: string): string[] => [
  tools.node,
  path.join(tools.launchers, `${name}.cjs`),
];

export function argvFor(
  { job, settings, builtin }: ScheduledJob,
  site: Site,
  tools: Tools,
  trigger: '--scheduled' | '--if-due',
): string[] {
  if (builtin?.isWatchdog) return [...launcher(tools, job), '--quiet', '--home', site.home];
  // A built-in loop is quiet by itself, and what it does say has to be mailed.
  const quiet = (builtin && !builtin.printsReport) || !(settings.quiet ?? JOB.defaults.quiet) ? [] : ['--quiet'];
  return [...launcher(tools, 'loop-run'), job, trigger, ...quiet, '--home', site.home];
}

// How a scheduler's line reaches Node. It goes through bin/with-node.sh, since an upgrade removes a versioned path.

const SCRIPT = 'with-node.sh';

/** The last folder in a path that is named for a version, as in `…/v22.1.0/…` or `…/node-v22.1.0-linux-x64/…`. */
const VERSIONED = /^(.*\/(?=[^/]*\d\.\d|v\d|node[^/]*\d)[^/\d]*)\d[^/]*(?=\/)/;

/**
 * Shell text, to be followed by Node, a launcher and its arguments. Under nvm, loopkeeper itself lies in the folder of
 * one version of Node and goes with it, so the script is then looked for under every version.
 */
export function starter({ node, launchers }: Tools, quote: (text: string) => string): string {
  const script = path.join(launchers, SCRIPT);
  const [folder, stem = ''] = VERSIONED.exec(node) ?? [];
  const word =
    folder && isInside(script, folder) ? `${quote(stem)}*${quote(script.slice(folder.length))}` : quote(script);
  return `/bin/sh ${word} --`;
}

/** Node, a launcher and its arguments, as the command of a crontab's line. */
export const cronCommand = (tools: Tools, argv: readonly string[]): string =>
  [starter(tools, cronWord), ...argv.map(cronWord)].join(' ');

/** A line that import wrapped in place, started by today's tools. Whatever the operator has put around that stays. */
export function withTools({ raw, command }: JobLine, tools: Tools): string {
  const field = raw.slice(raw.indexOf(command));
  const tokens = tokenize(field) ?? [];
  const at = tokens.findIndex(({ text }) => unquote(text).endsWith('/loop-run.cjs'));
  const hasScript = unquote(tokens[at - 3]?.text ?? '').endsWith(`/${SCRIPT}`);
  const [first, last] = [tokens[at - (hasScript ? 4 : 1)], tokens[at]];
  if (!first || !last || !(hasScript || /^\/.*\/node[^/]*$/.test(unquote(first.text)))) return raw;
  const renewed = field.slice(0, first.start) + cronCommand(tools, launcher(tools, 'loop-run')) + field.slice(last.end);
  return fitsCron(renewed) ? raw.slice(0, -field.length) + renewed : raw;
}
