// Which jobs speak of a skill: in their command, in a file that it names, or in a host job's message.
// A removed skill that is still mentioned is an alert until it is back or the mentions have gone.
import fs from 'node:fs';
import { hostPrompts, type JobPrompt } from '../../../adapters/hosts/hosts.ts';
import { ANY_HOST } from '../../../adapters/hosts/kinds.ts';
import { messageOf } from '../../../base/errors.ts';
import { ifPossible, resolvePath } from '../../../base/files.ts';
import { some } from '../../../base/format.ts';
import type { Env } from '../../../base/secrets/env-file.ts';
import { tokenize, unquote } from '../../../base/shell.ts';
import { oneLine } from '../../../base/text.ts';
import { JOB } from '../../../config/keys/job.ts';
import type { Command } from '../../../config/schema.ts';
import { hasNotifier, type Workspace } from '../../../config/workspace.ts';
import { openAlertBook } from '../../../core/alerts/book.ts';
import { alertAbout } from '../../../core/alerts/deliver.ts';
import type { Condition, Resolution } from '../../../core/alerts/events.ts';
import { type Alert, reconcileAlerts } from '../../../core/alerts/state.ts';
import { namesOf } from '../skill.ts';
import type { SkillSnapshot } from './snapshot.ts';

type JobText = JobPrompt & { where: string };
export type Mention = Omit<JobText, 'text'>;

/** A larger file is data or a program, and no prompt. */
const LARGEST_PROMPT = 1 << 20;

export function declaredJobTexts({ config, home, env }: Workspace): JobText[] {
  return Object.entries(config.jobs ?? {}).flatMap(
    ([job, { command, cwd = '.', enabled = JOB.defaults.enabled, env: own }]) => {
      if (!command) return [];
      const files = new Map<string, string>();
      readNamedFiles(command, resolvePath(cwd, home, env), { ...env, ...own, LOOPKEEPER_HOME: home }, files);
      const texts: [string, string][] = [['its command', [command].flat().join(' ')], ...files];
      return texts.map(([where, text]) => ({ job, enabled, where, text }));
    },
  );
}

/** Tries every word as a path, which also finds the one in `"$(cat prompt.md)"` or `--file=prompt.md`. */
function readNamedFiles(command: Command, cwd: string, env: Env, found: Map<string, string>): void {
  // What a job writes to is its log, in which anything may be mentioned.
  const parts = [command].flat().map((part) => part.replace(/>[>|]?\s*("[^"]*"|'[^']*'|[^\s;&|]+)/g, ' '));
  const words = parts.flatMap((part) => [
    ...(typeof command === 'string' ? [] : [part]),
    ...(tokenize(part) ?? []).map(({ text }) => unquote(text)),
    ...part.split(/[\s"'`()<|;&=@]+/),
  ]);
  const folders = new Set([cwd]);
  for (const [i, word] of words.entries()) {
    const expanded = word.replace(/\$(\w+)|\$\{(\w+)\}/g, (all, bare, braced) => env[bare ?? braced] ?? all);
    if (words[i - 1] === 'cd') folders.add(resolvePath(expanded, cwd, env));
    for (const folder of folders) {
      const file = resolvePath(expanded, folder, env);
      // Most words are no path at all.
      const text = found.has(file) ? undefined : ifPossible(() => promptIn(file));
      if (text === undefined) continue;
      found.set(file, text);
      if (/^#!.*\b(ba|da|z)?sh\b/.test(text) || file.endsWith('.sh')) readNamedFiles(text, folder, env, found);
    }
  }
}

function promptIn(file: string): string | undefined {
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size === 0 || stats.size > LARGEST_PROMPT) return undefined;
  const bytes = fs.readFileSync(file);
  return bytes.includes(0) ? undefined : bytes.toString();
}

/** The first mention in each job. A name counts as a whole word: `pdf` is not in `pdf-tools` or `report.pdf`. */
export function mentionsOf(names: readonly string[], texts: readonly JobText[]): Mention[] {
  const literal = names.map((name) => name.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|');
  const word = String.raw`[\p{L}\p{N}_]`;
  const pattern = new RegExp(`(?<!${word}[.-]?|--)(?:${literal})(?![.-]?${word})`, 'iu');
  return texts
    .filter(({ text }) => pattern.test(text))
    .filter(({ job }, i, all) => all.findIndex((other) => other.job === job) === i)
    .map(({ job, enabled, where }) => ({ job, enabled, where }));
}

export const mentionText = ({ job, enabled, where }: Mention): string =>
  `${job} (${enabled ? '' : 'disabled; '}in ${where})`;

type Missed = SkillSnapshot['missed'][number];

/** `unsure` when the host's jobs could not be searched. Every skill then stays in `missed`, for the next run. */
type Search = { missed: (Missed & { mentions: Mention[] })[]; unsure: boolean };

export async function searchJobs(workspace: Workspace, gone: Missed[], signal?: AbortSignal): Promise<Search> {
  if (gone.length === 0) return { missed: [], unsure: false };
  const hosted = await hostPrompts(workspace, signal).catch((error) => {
    workspace.warn(`${ANY_HOST}'s jobs will be searched for the removed skills on the next run: ${messageOf(error)}`);
  });
  const texts = [
    ...declaredJobTexts(workspace),
    ...(hosted ?? []).map((prompt) => ({ ...prompt, where: `its message in ${ANY_HOST}` })),
  ];
  const missed = gone.map((skill) => ({ ...skill, mentions: mentionsOf(namesOf(skill), texts) }));
  return { missed: missed.filter(({ mentions }) => mentions.length > 0 || !hosted), unsure: !hosted };
}

export async function alertAboutMissed(workspace: Workspace, { missed, unsure }: Search): Promise<void> {
  const conditions = missed.flatMap(({ name, mentions }): Condition[] => {
    const jobs = mentions.filter(({ enabled }) => enabled).map(mentionText);
    const message = `The skill ${name} was removed, and is still mentioned by ${some(jobs, 5)}. Put it back, or edit what mentions it.`;
    return jobs.length > 0 ? [{ kind: 'skill-removed', subject: name, name, message: oneLine(message, 600) }] : [];
  });
  const resolutionOf = ({ kind, subject }: Alert): Resolution =>
    kind !== 'skill-removed' || (unsure && missed.some(({ name }) => name === subject)) ? 'unknown' : 'moot';

  const book = await openAlertBook(workspace);
  // With no notifier it is left for the watchdog, whose output is where that operator reads alerts.
  if (conditions.length > 0 && hasNotifier(workspace)) await alertAbout(workspace, book, conditions, resolutionOf);
  else book.update((state) => reconcileAlerts(state, conditions, resolutionOf));
}
