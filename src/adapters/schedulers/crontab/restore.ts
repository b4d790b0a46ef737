// Putting imported lines back as they were.
import { readSecrets } from '../../../base/secrets/env-file.ts';
import { secretsPath, type Workspace } from '../../../config/workspace.ts';
import { keptIn, type MarkedLine, markedJobs } from './marks.ts';
import { operatorsJobs, startsJob } from './rivals.ts';
import { siteOf } from './site.ts';

/** Stands for the value in the comment that is left of a secret's line. */
export const MOVED = '<moved to .env>';

type Restored = { rows: MarkedLine[]; restored: string[]; warnings: string[] };

/** The chosen jobs' comments become lines again, in place of any line that wrapped them, and get their secrets back. */
export function restoreLines(workspace: Workspace, lines: MarkedLine[], isChosen: (job: string) => boolean): Restored {
  const site = siteOf(workspace);
  const restored = markedJobs(lines, site).filter(isChosen);
  const wrappers = operatorsJobs(lines)
    .filter((line) => restored.some((job) => line.command.includes(job) && startsJob(workspace, site, line, job)))
    .map(({ number }) => number);
  const warnings: string[] = [];

  function original({ raw, number }: MarkedLine): string {
    const kept = keptIn(raw, site);
    if (!kept || restored.length === 0) return raw;
    if (kept.kind === 'job') return restored.includes(kept.name) ? kept.original : raw;
    const value = readSecrets(secretsPath(workspace))[kept.name];
    if (value !== undefined && !value.includes('\n')) return kept.original.replace(MOVED, () => value);
    warnings.push(`${kept.name} is no longer in ${secretsPath(workspace)}. Set it again near crontab line ${number}.`);
    return raw;
  }

  const rows = lines
    .filter(({ number }) => !wrappers.includes(number))
    .map((line) => ({ ...line, raw: original(line) }));
  return { rows, restored, warnings };
}
