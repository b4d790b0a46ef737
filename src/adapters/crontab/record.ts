// What was installed, and with which paths. The watchdog reads this, so it needs nothing that could be broken.

import fs from 'node:fs';
import { readText, replaceFile } from '../../store/files.ts';
import { isRecord, tryJson } from '../../store/text.ts';
import { type Home, statePath, type Workspace } from '../../store/workspace.ts';
import { rememberSite } from './site.ts';

export type Scheduler = 'cron' | 'systemd';

/** What a line takes from whoever installs it. */
export type Tools = { node: string; launchers: string; path: string };

export type Installation = Tools & {
  /** When a job was last added. No run of `jobs` need have happened before it. */
  since: number;
  jobs: string[];
  /** The jobs that keep cron's own PATH. */
  imported: string[];
  /** Where systemd's units are. */
  folder?: string;
};

const recordFile = (workspace: Home, scheduler: Scheduler): string =>
  statePath(workspace, `installed-${scheduler}.json`);

/** A small file of ours, or undefined for one that is absent or damaged. */
export function readRecord(file: string): Record<string, unknown> | undefined {
  try {
    const data = tryJson(readText(file) ?? '');
    return isRecord(data) ? data : undefined;
  } catch {
    return undefined;
  }
}

export function readInstallation(workspace: Home, scheduler: Scheduler): Installation | undefined {
  const data = readRecord(recordFile(workspace, scheduler));
  const isWhole =
    typeof data?.since === 'number' &&
    [data.jobs, data.imported].every(Array.isArray) &&
    [data.node, data.launchers, data.path].every((value) => typeof value === 'string');
  return isWhole ? (data as Installation) : undefined;
}

export const writeInstallation = (workspace: Home, scheduler: Scheduler, installation: Installation): void =>
  void replaceFile(recordFile(workspace, scheduler), `${JSON.stringify(installation)}\n`);

export function recordInstallation(workspace: Workspace, scheduler: Scheduler, now: Omit<Installation, 'since'>): void {
  rememberSite(workspace);
  const old = readInstallation(workspace, scheduler);
  const since = old && now.jobs.every((job) => old.jobs.includes(job)) ? old.since : workspace.now();
  if (JSON.stringify({ since, ...now }) !== JSON.stringify(old))
    writeInstallation(workspace, scheduler, { since, ...now });
}

export const forgetInstallation = (workspace: Home, scheduler: Scheduler): void =>
  fs.rmSync(recordFile(workspace, scheduler), { force: true });
