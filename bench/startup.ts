// What a tick costs, as a multiple of starting Node. The commands take turns, so that load falls on all alike.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { quantile } from '../src/loops/budget-audit/estimate.ts';

const ROUNDS = 100;
const WARM_UP = 5;

const home = fs.mkdtempSync(path.join(os.tmpdir(), 'loopkeeper-bench-'));
fs.writeFileSync(
  path.join(home, 'loopkeeper.yaml'),
  'timezone: Europe/London\nbudget: { dailyUsd: 2 }\njobs:\n  x: { hours: 0-24, maxDailyRuns: 9999, timeoutSeconds: 300 }\n',
);

const node = (...args: string[]): string[] => [process.execPath, ...args];
const cases: { name: string; argv: string[]; target?: number; times: number[] }[] = [
  { name: 'node -e 0', argv: node('-e', '0') },
  { name: 'schedule-gate x', argv: node('bin/schedule-gate.cjs', 'x'), target: 2.2 },
  { name: 'loop-run x -- true', argv: node('bin/loop-run.cjs', 'x', '--', 'true'), target: 3.5 },
].map((each) => ({ ...each, times: [] }));

// A bare environment, as under cron. NODE_EXTRA_CA_CERTS alone would slow the baseline and flatter every ratio.
const env = { PATH: '/usr/bin:/bin', HOME: home, LOOPKEEPER_HOME: home };
for (let round = -WARM_UP; round < ROUNDS; round += 1) {
  for (const { name, argv, times } of cases) {
    const began = performance.now();
    const { status, stderr } = spawnSync(argv[0] ?? '', argv.slice(1), { env });
    if (status !== 0 || stderr.length > 0) throw new Error(`${name} exited ${status}: ${stderr}`);
    if (round >= 0) times.push(performance.now() - began);
  }
}
fs.rmSync(home, { recursive: true });

console.log(`Medians of ${ROUNDS} runs. Node ${process.versions.node}, ${os.cpus().length} x ${os.cpus()[0]?.model}`);
const baseline = quantile(cases[0]?.times ?? [], 0.5);
for (const { name, target, times } of cases) {
  const median = quantile(times, 0.5);
  const met = target === undefined || median / baseline <= target;
  const verdict = target === undefined ? '' : `  target ${target}: ${met ? 'met' : 'MISSED'}`;
  console.log(
    `${name.padEnd(20)} ${median.toFixed(1).padStart(6)} ms  ${(median / baseline).toFixed(2)} times${verdict}`,
  );
  if (!met) process.exitCode = 1;
}
