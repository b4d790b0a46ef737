// What was installed, and with which paths. The watchdog reads this, so it needs nothing that could be broken.

import fs from 'node:fs';
import { readText, replaceFile } from '../../../base/files.ts';
import { isRecord, tryJson } from '../../../base/text.ts';
import { type Home, statePath, type Workspace } from '../../../config/workspace.ts';
import { rememberSite } from './site.ts';

export type Scheduler = 'cron' | 'systemd';

/** What a line takes from whoever installs it. */
export type Tools = { node: string; launchers: string; path: string };

export type Installation = Tools & {
  /** When each of `jobs` was added. No run of it need have happened before. */
  since: Record<string, number>;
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
    data !== undefined &&
    (typeof data.since === 'number' || isRecord(data.since)) &&
    [data.jobs, data.imported].every(Array.isArray) &&
    [data.node, data.launchers, data.path].every((value) => typeof value === 'string');
  if (!isWhole) return undefined;
  const { since, jobs } = data as Omit<Installation, 'since'> & { since: number | Record<string, unknown> };
  // Files from earlier releases have one time for all jobs.
  const times = jobs.map((job) => [job, typeof since === 'number' ? since : since[job]]);
  return { ...(data as Installation), since: Object.fromEntries(times.filter(([, at]) => typeof at === 'number')) };
}

export const writeInstallation = (workspace: Home, scheduler: Scheduler, installation: Installation): void =>
  void replaceFile(recordFile(workspace, scheduler), `${JSON.stringify(installation)}\n`);

export function recordInstallation(workspace: Workspace, scheduler: Scheduler, now: Omit<Installation, 'since'>): void {
  rememberSite(workspace);
  const old = readInstallation(workspace, scheduler);
  const since = Object.fromEntries(
    now.jobs.map((job) => [job, old && Object.hasOwn(old.since, job) ? (old.since[job] as number) : workspace.now()]),
  );
  if (JSON.stringify({ since, ...now }) !== JSON.stringify(old))
    writeInstallation(workspace, scheduler, { since, ...now });
}

export const forgetInstallation = (workspace: Home, scheduler: Scheduler): void =>
  fs.rmSync(recordFile(workspace, scheduler), { force: true });
