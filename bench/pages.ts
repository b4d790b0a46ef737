// How long each page takes to arrive from `loopkeeper serve`, on a million runs of 200 jobs, with 200 days of cycles,
// actions and scores.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import { quantile } from '../src/features/budget-audit/estimate.ts';
import { busyWorkspace } from './busy-workspace.ts';
import { jobName, largeWorkspace } from './large-workspace.ts';

const ROUNDS = 30;
const TARGET_MS = 100;

const { now, context, runs, jobs } = await busyWorkspace(await largeWorkspace());
// With --at the server would be a dry run, which takes other paths than the one that people leave open.
const clock = `--import=data:text/javascript,Date.now=()=>${now}`;
const argv = [clock, 'bin/loopkeeper.cjs', 'serve', '--port', '0', '--json'];
const server = spawn(process.execPath, argv, { env: context.env, stdio: ['ignore', 'pipe', 'inherit'] });

/** The time that the server's main thread has run, which a busy machine does not add to. Only Linux tells. */
function cpuMs(): number {
  const file = `/proc/${server.pid}/schedstat`;
  return fs.existsSync(file) ? Number.parseInt(fs.readFileSync(file, 'utf8'), 10) / 1e6 : Number.NaN;
}

try {
  const { url, token, error } = JSON.parse(String((await once(server.stdout, 'data'))[0]));
  if (error) throw new Error(error);

  async function get(address: string): Promise<{ text: string; wall: number; cpu: number }> {
    const [cpu, start] = [cpuMs(), performance.now()];
    const response = await fetch(url + address, { headers: { authorization: `Bearer ${token}` } });
    const text = await response.text();
    if (!response.ok) throw new Error(`${address} gave ${response.status}: ${text}`);
    return { text, wall: performance.now() - start, cpu: cpuMs() - cpu };
  }

  const first = await get('/');
  const job = `/jobs/${jobName(7)}`;
  async function linkOn(address: string, link: RegExp): Promise<string> {
    const [found] = link.exec((await get(address)).text) ?? [];
    if (!found) throw new Error(`${address} has no link like ${link}.`);
    return found;
  }
  const [toRun, toAction] = [/\/runs\/[\w-]+/, /\/actions\/\w+/];
  const pages = [
    ...['/', job, `${job}?chart=1000`, `${job}?page=200`, `${job}?runs=failed&page=6`, await linkOn(job, toRun)],
    ...['/actions', '/actions?page=160', await linkOn('/actions', toAction), await linkOn('/actions', toRun)],
    ...['/executive', '/executive?page=160', '/executive/equilibrium'],
  ];
  const samples = pages.map((address) => ({ address, wall: [] as number[], cpu: [] as number[], size: 0 }));
  for (let round = 0; round < ROUNDS; round += 1) {
    for (const page of samples) {
      const { text, wall, cpu } = await get(page.address);
      page.wall.push(wall);
      page.cpu.push(cpu);
      page.size = text.length;
    }
  }

  console.log(
    `${runs} runs of ${jobs} jobs. Medians of ${ROUNDS} requests. Node ${process.versions.node}, ${os.cpus()[0]?.model}`,
  );
  const row = (name: string, wall: number, cpu: number, size: number): void =>
    console.log(
      `${name.padEnd(42)} ${wall.toFixed(0).padStart(5)} ms ${cpu.toFixed(0).padStart(5)} ms of CPU ${String(Math.round(size / 1024)).padStart(5)} kB`,
    );
  row('the first request after a start', first.wall, first.cpu, first.text.length);
  for (const { address, wall, cpu, size } of samples) row(address, quantile(wall, 0.5), quantile(cpu, 0.5), size);
  const slowest = Math.max(...samples.map(({ wall }) => quantile(wall, 0.5)));
  console.log(`slowest ${slowest.toFixed(0)} ms (target ${TARGET_MS}), at a load of ${os.loadavg()[0]?.toFixed(1)}`);
  if (slowest > TARGET_MS) process.exitCode = 1;
} finally {
  server.kill();
}
