// What `loopkeeper verify` costs on a long history, as a multiple of hashing the same file once.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { quantile } from '../src/loops/budget-audit/estimate.ts';
import { iso, MINUTE } from '../src/store/clock.ts';
import { encode, type Head, START } from '../src/store/ledger.ts';
import type { RunFinished, RunStarted } from '../src/store/ledgers/runs.ts';

const LINES = 1_000_000;
const ROUNDS = 5;
const TARGET = { ratio: 2, megabytes: 150 };

/** A run's two lines, from one of 200 jobs. One in twenty fails, with quotes and an ellipsis in its error. */
function runAt(at: number, n: number): [RunStarted, RunFinished] {
  const job = `digest-${n % 200}`;
  const run = `${iso(at).replace(/[-:.Z]/g, '')}-${((n * 2654435761) % 2 ** 24).toString(16).padStart(6, '0')}`;
  const shared = {
    job,
    run,
    limits: { timeoutSeconds: 300, maxOutputTokens: 4096 },
    billing: 'api',
    slot: iso(at),
  } as const;
  const failure = { status: 'error', exitCode: 1, error: 'exit 1: the feed said "429 Too Many Requests"…' } as const;
  return [
    {
      type: 'run.started',
      ...shared,
      command: `claude -p --output-format json < prompts/${job}.md`,
      heldUsd: 0.5,
      boot: '0b6f1c1e-5d0a-4c57-9d3e-7a41c2f08e15',
      wrapper: { pid: 1000 + (n % 30_000), start: String(n * 6000) },
    },
    {
      type: 'run.finished',
      ...shared,
      ...(n % 20 === 0 ? failure : { status: 'ok', exitCode: 0 }),
      durationMs: 2000 + ((n * 7919) % 50_000),
      startedAt: iso(at),
      realUsd: ((n * 31) % 5000) / 10_000,
      cost: 'reported',
      usage: { model: 'claude-sonnet-5-6', inputTokens: n % 9000, outputTokens: n % 4000, turns: 1 + (n % 7) },
      log: `state/logs/${job}/${run}.log`,
    },
  ];
}

function writeLedger(file: string): void {
  const fd = fs.openSync(file, 'w');
  let head: Head = START;
  for (let n = 0; n < LINES / 2; n += 1) {
    const at = Date.parse('2025-01-01') + n * MINUTE;
    const lines = encode(head, at, runAt(at, n), (text) => text);
    head = { offset: 0, lines: head.lines + 2, seq: head.seq + 2, text: lines[1] ?? '' };
    fs.writeSync(fd, `${lines.join('\n')}\n`);
  }
  fs.closeSync(fd);
}

const home = fs.mkdtempSync(path.join(os.tmpdir(), 'loopkeeper-bench-'));
const ledger = path.join(home, 'state/runs.jsonl');

/** GNU time gives a child's CPU time and peak memory, which Node does not. */
function measure(argv: string[]): { wall: number; cpu: number; megabytes: number } {
  const env = { PATH: '/usr/bin:/bin', HOME: home, LOOPKEEPER_HOME: home };
  const { status, stderr, error } = spawnSync('time', ['-f', '%e %U %S %M', ...argv], { env, encoding: 'utf8' });
  if (status !== 0) throw new Error(`GNU time over ${argv.join(' ')} failed: ${error?.message ?? stderr}`);
  const [wall = 0, user = 0, system = 0, kilobytes = 0] = stderr.trim().split(' ').map(Number);
  return { wall, cpu: user + system, megabytes: kilobytes / 1024 };
}

try {
  fs.mkdirSync(path.dirname(ledger));
  writeLedger(ledger);
  const rounds = Array.from({ length: ROUNDS }, () => ({
    sha256sum: measure(['sha256sum', ledger]),
    verify: measure([process.execPath, 'bin/loopkeeper.cjs', 'verify']),
  }));
  const size = Math.round(fs.statSync(ledger).size / 1e6);
  console.log(
    `${LINES} lines, ${size} MB. Medians of ${ROUNDS} runs. Node ${process.versions.node}, ${os.cpus()[0]?.model}`,
  );
  for (const clock of ['wall', 'cpu'] as const) {
    const median = (name: 'sha256sum' | 'verify'): number =>
      quantile(
        rounds.map((round) => round[name][clock]),
        0.5,
      );
    const [baseline, took] = [median('sha256sum'), median('verify')];
    console.log(
      `${clock.padEnd(6)} sha256sum ${baseline.toFixed(2)} s, verify ${took.toFixed(2)} s: ${(took / baseline).toFixed(2)} times (target ${TARGET.ratio})`,
    );
    if (took / baseline > TARGET.ratio) process.exitCode = 1;
  }
  const peak = Math.max(...rounds.map(({ verify }) => verify.megabytes));
  console.log(`memory ${Math.round(peak)} MB at most (target ${TARGET.megabytes})`);
  if (peak > TARGET.megabytes) process.exitCode = 1;
} finally {
  fs.rmSync(home, { recursive: true });
}
