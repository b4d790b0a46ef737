// What is known about this machine's cron without asking it.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import { allows, ifPresent } from '../../../base/files.ts';
import type { Env } from '../../../base/secrets/env-file.ts';
import { type Dialect, localDialect } from './dialect.ts';
import { CRON_SHELL } from './syntax.ts';

export type Daemon = {
  /** The system's zone. The caller's TZ means nothing to cron. */
  zone: string;
  dialect: Dialect;
  /** What holds where the crontab sets no SHELL, MAILTO or RANDOM_DELAY. */
  shell: string;
  mailto: string;
  randomDelay: string;
  userHome: string;
};

export function systemZone(): string {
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

const systemFile = (file: string): string => (allows(file, fs.constants.R_OK) ? fs.readFileSync(file, 'utf8') : '');

/** BusyBox runs every user's lines in the shell of the account that started it. */
function rootsShell(): string {
  const shell = /^root:.*:(\/.*)$/m.exec(systemFile('/etc/passwd'))?.[1] ?? '';
  return /\/(ba|z)sh$/.test(shell) ? shell : CRON_SHELL;
}

export function localDaemon(env: Env): Daemon {
  const { username, homedir } = account();
  const dialect = localDialect(env);
  const isBusybox = dialect.name === 'busybox';
  // cronie also takes a delay from its own environment.
  const started = dialect.name === 'cronie' ? systemFile('/etc/sysconfig/crond') : '';
  return {
    zone: systemZone(),
    dialect,
    shell: isBusybox ? rootsShell() : CRON_SHELL,
    mailto: isBusybox ? '' : username,
    randomDelay: /^RANDOM_DELAY=["']?(\d+)/m.exec(started)?.[1] ?? '0',
    userHome: homedir,
  };
}

export const hasMailer = (path: string): boolean =>
  ['/usr/sbin', '/usr/lib', ...path.split(':')].some((folder) => fs.existsSync(`${folder}/sendmail`));
