// What the watchdog checks besides jobs: watched files, long pauses and the disk.

import fs from 'node:fs';
import { DAY, iso, MINUTE } from '../../base/clock.ts';
import { messageOf } from '../../base/errors.ts';
import { resolvePath } from '../../base/files.ts';
import { duration } from '../../base/format.ts';
import { makeFolder } from '../../base/permissions.ts';
import { statePath, type Workspace } from '../../config/workspace.ts';
import type { Condition } from '../alerts/events.ts';
import { allPauses } from '../workspace/kill-switch.ts';

export function staleFiles(workspace: Workspace): Condition[] {
  return Object.entries(workspace.config.watchdog?.files ?? {}).flatMap(([name, { path, maxAgeMinutes }]) => {
    const file = resolvePath(path, workspace.home, workspace.env);
    const stale = (what: string): Condition[] => [
      { kind: 'stale-file', subject: name, name, message: `${name} is stale: ${file} ${what}.` },
    ];
    if (!fs.existsSync(file)) return stale('does not exist');
    const age = workspace.now() - fs.statSync(file).mtimeMs;
    return age > maxAgeMinutes * MINUTE
      ? stale(`is ${duration(age)} old, and may be ${duration(maxAgeMinutes * MINUTE)}`)
      : [];
  });
}

/** A pause is no outage, but one that is forgotten is as good as one. */
export function longPauses(workspace: Workspace): Condition[] {
  return allPauses(workspace).flatMap(({ job, since }) => {
    const lasted = workspace.now() - since;
    const message = `${job ?? 'The workspace'} has been paused for ${duration(lasted)}. To lift that: loopkeeper resume${job ? ` ${job}` : ''}`;
    return lasted < DAY
      ? []
      : [{ kind: 'paused', subject: `${job ?? '*'} ${iso(since)}`, name: job ?? 'workspace', message }];
  });
}

export const storeFault = (subject: string, message: string): Condition => ({
  kind: 'store',
  subject,
  name: `the ${subject}`,
  message,
});

export function diskFault(workspace: Workspace): Condition[] {
  if (workspace.dryRun) return [];
  const probe = statePath(workspace, `probe.${process.pid}`);
  try {
    makeFolder(statePath(workspace));
    fs.writeFileSync(probe, Buffer.alloc(1 << 16));
    return [];
  } catch (error) {
    const why = `${statePath(workspace)} cannot be written: ${messageOf(error).split(',')[0]}`;
    return [storeFault('disk', `Only jobs with no limit that needs the record can start, because ${why}.`)];
  } finally {
    if (fs.existsSync(probe)) fs.rmSync(probe);
  }
}

export const lastTickFile = (workspace: Workspace): string => statePath(workspace, 'watchdog.tick');
