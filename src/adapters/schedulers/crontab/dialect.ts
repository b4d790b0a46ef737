// The crons in use read one crontab in different ways. This says how, and which of them a machine has.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { tryTo } from '../../../base/errors.ts';
import { allows, ifPresent, MB, readRange, sizeOf } from '../../../base/files.ts';
import { findProgram } from '../../../base/processes/program.ts';
import type { Env } from '../../../base/secrets/env-file.ts';
import { CRON_PATH, CRON_SHELL, type Percent, type Variables } from './syntax.ts';

type DialectName = 'debian' | 'cronie' | 'busybox' | 'dcron' | 'macos' | 'freebsd' | 'openbsd' | 'unknown';

export type Dialect = {
  name: DialectName;
  percent: Percent;
  /** The only variables of a crontab that it reads, if it does not hand them all on. */
  variables?: readonly string[];
  /** What a line gets where the crontab sets no PATH. */
  path: string;
  /** When the clocks go forward, it still fires a line whose time they skip. */
  makesUpGap: boolean;
};

const VIXIE = { percent: 'halves-backslashes', path: CRON_PATH, makesUpGap: true } as const;

const TRAITS: Record<DialectName, Omit<Dialect, 'name'>> = {
  debian: VIXIE,
  unknown: VIXIE,
  cronie: { ...VIXIE, percent: 'keeps-backslashes' },
  openbsd: { ...VIXIE, percent: 'keeps-backslashes' },
  macos: { ...VIXIE, makesUpGap: false },
  freebsd: { ...VIXIE, path: '/sbin:/bin:/usr/sbin:/usr/bin:/usr/local/sbin:/usr/local/bin', makesUpGap: false },
  busybox: { percent: 'plain', variables: ['MAILTO', 'SHELL'], path: CRON_PATH, makesUpGap: false },
  dcron: { percent: 'plain', variables: [], path: CRON_PATH, makesUpGap: false },
};

export const dialectNamed = (name: DialectName): Dialect => ({ name, ...TRAITS[name] });

const BY_PLATFORM: Partial<Record<NodeJS.Platform, DialectName>> = {
  darwin: 'macos',
  freebsd: 'freebsd',
  openbsd: 'openbsd',
};

/** Text that is compiled into each one's crontab(1). BusyBox began as dcron and has its mark too, so it comes first. */
const MARKS: [DialectName, string][] = [
  ['busybox', 'BusyBox v'],
  ['dcron', 'cron.update'],
  ['cronie', 'cronie'],
];

/** For a crontab(1) that is set-uid and cannot be read. */
const FILES: [DialectName, string][] = [
  ['cronie', '/etc/pam.d/crond'],
  ['dcron', '/var/spool/cron/cronstamps'],
  ['dcron', '/var/spool/cronstamps'],
];

const contentsOf = (file: string): Buffer | undefined =>
  tryTo(() => readRange(file, 0, Math.min(sizeOf(file), 4 * MB)));

/** It is never run to ask: the flag that prints a version in one cron is an error in the others. */
function nameOf(env: Env): DialectName {
  const program = findProgram('crontab', env.PATH, '/');
  // Alpine links it to bbsuid, which hands on to BusyBox.
  if (program && /^(busybox|bbsuid)/.test(path.basename(fs.realpathSync(program)))) return 'busybox';
  const contents = (program && contentsOf(program)) || Buffer.alloc(0);
  return (
    MARKS.find(([, mark]) => contents.includes(mark))?.[0] ??
    BY_PLATFORM[process.platform] ??
    FILES.find(([, file]) => fs.existsSync(file))?.[0] ??
    (contents.toString('latin1', 1, 4) === 'ELF' ? 'debian' : 'unknown')
  );
}

export const localDialect = (env: Env): Dialect => dialectNamed(nameOf(env));

export const countsDaysItsOwnWay = ({ name }: Dialect): boolean => name === 'busybox' || name === 'dcron';

/** Those of a crontab's variables that have an effect. */
export const variablesRead = ({ variables }: Dialect, above: Variables): Variables =>
  variables ? Object.fromEntries(Object.entries(above).filter(([name]) => variables.includes(name))) : above;

/** What is known about this machine's cron without asking it. */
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

const systemFile = (file: string): string => (allows(file, fs.constants.R_OK) ? fs.readFileSync(file, 'utf8') : '');

/** BusyBox runs every user's lines in the shell of the account that started it. */
function rootsShell(): string {
  const shell = /^root:.*:(\/.*)$/m.exec(systemFile('/etc/passwd'))?.[1] ?? '';
  return /\/(ba|z)sh$/.test(shell) ? shell : CRON_SHELL;
}

export function localDaemon(env: Env): Daemon {
  // A container can run under a number that has no account. It can still print its lines.
  const { username, homedir } = tryTo(() => os.userInfo()) ?? { username: '', homedir: '/' };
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
