// The machine's processes: from /proc where there is one, and from ps(1) elsewhere.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { steadyMs } from '../clock.ts';
import { fault, tryTo } from '../errors.ts';
import { withFile } from '../files.ts';

/** `group` is the session on Linux, and the process group where ps does not tell the session. */
export type Process = ProcessId & { parent: number; group: number; name: string; zombie: boolean };

export const HAS_PROC = process.platform === 'linux';

const statBuffer = Buffer.allocUnsafe(1024);

/** Anything under /proc may vanish or be refused between two calls. */
function fromProc(pid: number): Process | undefined {
  const length = tryTo(() => withFile(`/proc/${pid}/stat`, 'r', (fd) => fs.readSync(fd, statBuffer)));
  if (!length) return undefined;
  const stat = statBuffer.toString('utf8', 0, length);
  // The name is in brackets and may itself hold brackets and spaces.
  const nameEnd = stat.lastIndexOf(')');
  const rest = stat.slice(nameEnd + 2).split(' ', 20);
  return {
    pid,
    start: rest[19] ?? '',
    parent: Number(rest[1]),
    group: Number(rest[3]),
    name: stat.slice(stat.indexOf('(') + 1, nameEnd),
    zombie: rest[0] === 'Z' || rest[0] === 'X',
  };
}

export function fromPs(...selection: string[]): Process[] {
  const columns = ['pid', 'ppid', 'pgid', 'stat', 'lstart', 'comm'].flatMap((column) => ['-o', `${column}=`]);
  const ps = spawnSync('/bin/ps', [...selection, ...columns], { encoding: 'utf8', env: { LC_ALL: 'C', TZ: 'UTC' } });
  // Not knowing must never read as "everything is dead".
  if (ps.error) throw fault(`Cannot list processes: ${ps.error.message}`);
  return [...ps.stdout.matchAll(/^ *(\d+) +(\d+) +(\d+) +(\S+) +(.{24}) +(.*)$/gm)].map(
    ([, pid, parent, group, state = '', start = '', name = '']) => ({
      pid: Number(pid),
      start,
      parent: Number(parent),
      group: Number(group),
      name,
      zombie: state.startsWith('Z'),
    }),
  );
}

function findProcess(pid: number): Process | undefined {
  return HAS_PROC ? fromProc(pid) : fromPs('-p', String(pid))[0];
}

/** On a quiet machine these are most of its processes, and none can be a job's. In a container, pid 2 is not the kernel's. */
function kernelThreads(): string[] {
  const parent = fromProc(2);
  const isKernel = parent?.name === 'kthreadd' && parent.group === 0 && parent.parent === 0;
  return (isKernel && tryTo(() => fs.readFileSync('/proc/2/task/2/children', 'utf8').split(' '))) || [];
}

export function liveProcesses(): Process[] {
  const passedOver = new Set(HAS_PROC ? kernelThreads() : []);
  const all = HAS_PROC
    ? fs
        .readdirSync('/proc')
        .flatMap((name) => (Number(name) > 0 && !passedOver.has(name) && fromProc(Number(name))) || [])
    : fromPs('-A');
  return all.filter(({ zombie }) => !zombie);
}

/** The first words of a process's command line. Where ps gives them, a word with a space in it comes as two. */
export function argumentsOf(pid: number): string[] {
  if (HAS_PROC) return tryTo(() => fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0', 2)) ?? [];
  return (
    spawnSync('/bin/ps', ['-p', String(pid), '-o', 'args='], { encoding: 'utf8' })
      .stdout?.trim()
      .split(' ', 2) ?? []
  );
}

export const identify = (pid: number): ProcessId => ({ pid, start: findProcess(pid)?.start ?? '' });

export function isAlive({ pid, start }: ProcessId): boolean {
  const found = findProcess(pid);
  return found?.start === start && !found.zombie;
}

/** The unit of a start time under /proc, on every architecture that Node runs on. */
const TICK_MS = 10;

/** How long ago a process of this boot started, whatever has been done to the clock. Undefined where ps gives the start. */
export function ageOf({ start }: ProcessId): number | undefined {
  if (!HAS_PROC || start === '') return undefined;
  return (Number(identify(process.pid).start) - Number(start)) * TICK_MS + steadyMs();
}

/** The inode that Linux gives its first pid namespace. */
const FIRST_NAMESPACE = '4026531836';

let boot: string | undefined;

function readBootId(): string {
  if (!HAS_PROC)
    return spawnSync('/usr/sbin/sysctl', ['-n', 'kern.bootsessionuuid'], { encoding: 'utf8' }).stdout?.trim() ?? '';
  const id = tryTo(() => fs.readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()) ?? '';
  const namespace = tryTo(() => fs.readlinkSync('/proc/self/ns/pid').replace(/\D/g, '')) ?? FIRST_NAMESPACE;
  return namespace === FIRST_NAMESPACE ? id : `${id}/${namespace}`;
}

/** Names the processes among which a pid means something: those of this boot, and in a container those of its namespace. */
export function bootId(): string {
  boot ??= readBootId();
  return boot;
}

/** It is of this boot, and of another container or the host. Its pids must never be looked up here. */
export const isElsewhere = (other: string): boolean =>
  other !== bootId() && other.split('/')[0] === bootId().split('/')[0];

export function sendSignal(pid: number, signal: NodeJS.Signals): void {
  // It may have just ended, or belong to another user. Whoever cares looks again.
  tryTo(() => process.kill(pid, signal));
}

/** A pid is used again; with its start time it names one process, within one boot. */
export type ProcessId = { pid: number; start: string };
