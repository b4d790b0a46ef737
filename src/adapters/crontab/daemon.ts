// What is known about this machine's cron without asking it.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import { ifPresent } from '../../store/files.ts';

export type Daemon = {
  /** The system's zone. The caller's TZ means nothing to cron. */
  zone: string;
  /** cronie (Fedora, Arch) obeys CRON_TZ and leaves \\ alone. Debian's cron does neither. */
  isCronie: boolean;
  user: string;
  userHome: string;
};

function systemZone(): string {
  const linked = /zoneinfo[^/]*\/(?:posix\/)?(.+)$/.exec(ifPresent(() => fs.realpathSync('/etc/localtime')) ?? '')?.[1];
  if (linked) return linked;
  // The file is a copy and has no name. A Node without TZ works out which zone it is.
  const script = 'Intl.DateTimeFormat().resolvedOptions().timeZone ?? ""';
  return spawnSync(process.execPath, ['-p', script], { env: {}, encoding: 'utf8' }).stdout?.trim() || 'UTC';
}

function account(): { username: string; homedir: string } {
  try {
    return os.userInfo();
  } catch {
    // A container can run under a number that has no account. It can still print its lines.
    return { username: '', homedir: '/' };
  }
}

export function localDaemon(): Daemon {
  const { username, homedir } = account();
  const isCronie = fs.existsSync('/etc/pam.d/crond');
  return { zone: systemZone(), isCronie, user: username, userHome: homedir };
}

export const hasMailer = (path: string): boolean =>
  ['/usr/sbin', '/usr/lib', ...path.split(':')].some((folder) => fs.existsSync(`${folder}/sendmail`));
