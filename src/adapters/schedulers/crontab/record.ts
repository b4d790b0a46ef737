// What was installed, and with which paths. The watchdog reads this, so it needs nothing that could be broken.

import fs from 'node:fs';
import { ifPresent, readText, replaceFile } from '../../../base/files.ts';
import { isRecord, sha256, tryJson } from '../../../base/text.ts';
import { readCache } from '../../../config/load.ts';
import { type Home, statePath, type Workspace } from '../../../config/workspace.ts';
import type { JobLine } from './syntax.ts';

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

export function readInstallation(workspace: Home, scheduler: Scheduler): Installation | undefined {
  const data = readCache(recordFile(workspace, scheduler));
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

/** A workspace as schedulers know it. */
export type Site = { home: string; id: string };

const siteFile = (workspace: Home): string => statePath(workspace, 'site.json');

/** One that is reached through a link, or has been moved, is still the same workspace. A copy is another. */
export function siteOf(workspace: Home): Site {
  const home = ifPresent(() => fs.realpathSync(workspace.home)) ?? workspace.home;
  const known = tryJson(readText(siteFile(workspace)) ?? '');
  const isSame =
    isRecord(known) &&
    (known.home === home ||
      !fs.existsSync(siteFile({ home: String(known.home) })) ||
      ifPresent(() => fs.realpathSync(String(known.home))) === home);
  return { home, id: isSame && /^[0-9a-f]{8}$/.test(String(known.id)) ? String(known.id) : sha256(home).slice(0, 8) };
}

const rememberSite = (workspace: Home): boolean => replaceFile(siteFile(workspace), JSON.stringify(siteOf(workspace)));

// Which crontab line each imported job came from. It is noted before the config gains the job, so that whatever
// happens next, the job is never scheduled beside its own line.

export type Origins = {
  /** The fingerprint of its line, by job. */
  lines: Record<string, string>;
  /** The block came with an import, so undoing that import takes it away again. */
  addedBlock: boolean;
};

const originsFile = (workspace: Workspace): string => statePath(workspace, 'imported.json');

export const fingerprint = ({ schedule, command }: JobLine): string =>
  sha256(`${schedule} ${command.trimEnd()}`).slice(0, 16);

export function readOrigins(workspace: Workspace): Origins {
  const { lines, addedBlock } = readCache(originsFile(workspace)) ?? {};
  return { lines: isRecord(lines) ? (lines as Origins['lines']) : {}, addedBlock: addedBlock === true };
}

export const writeOrigins = (workspace: Workspace, origins: Origins): void =>
  void replaceFile(originsFile(workspace), `${JSON.stringify(origins)}\n`);
