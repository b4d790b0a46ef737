// Which jobs speak of a skill: in their command, in a file that it names, or in a host job's message.
import fs from 'node:fs';
import type { JobPrompt } from '../../../adapters/hosts/hosts.ts';
import { resolvePath } from '../../../base/files.ts';
import type { Env } from '../../../base/secrets/env-file.ts';
import { tokenize, unquote } from '../../../base/shell.ts';
import { JOB } from '../../../config/keys/job.ts';
import type { Command } from '../../../config/schema.ts';
import type { Workspace } from '../../../config/workspace.ts';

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
      const text = found.has(file) ? undefined : promptIn(file);
      if (text === undefined) continue;
      found.set(file, text);
      if (/^#!.*\b(ba|da|z)?sh\b/.test(text) || file.endsWith('.sh')) readNamedFiles(text, folder, env, found);
    }
  }
}

function promptIn(file: string): string | undefined {
  try {
    const stats = fs.statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size === 0 || stats.size > LARGEST_PROMPT) return undefined;
    const bytes = fs.readFileSync(file);
    return bytes.includes(0) ? undefined : bytes.toString();
  } catch {
    // Most words are no path at all.
    return undefined;
  }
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
