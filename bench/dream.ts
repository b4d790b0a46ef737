// A night of dream-digest over 10,000 notes of which one has changed, as cron would start it.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { DAY, iso } from '../src/base/clock.ts';
import { quantile } from '../src/features/budget-audit/estimate.ts';

const NOTES = 10_000;
const NIGHTS = 7;
const TARGET_MS = 2000;

const home = fs.mkdtempSync(path.join(os.tmpdir(), 'loopkeeper-bench-'));
const noteFile = (i: number): string => path.join(home, 'memory', `topic-${i % 100}`, `note-${i}.md`);

// About 1.5 kB each, with one link of either form for the doctor to follow.
for (let i = 0; i < NOTES; i += 1) {
  const word = (n: number): string => `w${(((i + 1) * (n + 1) * 7919) % 30_011).toString(36)}`;
  const lines = Array.from({ length: 20 }, (_, row) => Array.from({ length: 14 }, (_, n) => word(row * 14 + n)));
  const links = `See [[note-${(i + 1) % NOTES}]] and [this](note-${(i + 100) % NOTES}.md).`;
  fs.mkdirSync(path.dirname(noteFile(i)), { recursive: true });
  fs.writeFileSync(
    noteFile(i),
    `# Note ${i}\n\n${lines.map((words) => `- ${words.join(' ')}`).join('\n')}\n${links}\n`,
  );
}

function timed(binary: string, args: string[], list: string, expected: number): number {
  const env = { PATH: '/usr/bin:/bin', HOME: home, LOOPKEEPER_HOME: home };
  const began = performance.now();
  const run = spawnSync(process.execPath, [`bin/${binary}.cjs`, ...args, '--json'], { env, maxBuffer: 2 ** 28 });
  const took = performance.now() - began;
  if (run.status !== 0) throw new Error(`${binary} exited ${run.status}: ${run.stderr}`);
  const found = JSON.parse(run.stdout.toString())[list].length;
  if (found !== expected) throw new Error(`${binary} gave ${found} under "${list}", not ${expected}.`);
  return took;
}

const night = (n: number): string[] => ['--at', iso(Date.now() + n * DAY)];
const first = timed('dream-digest', night(0), 'added', NOTES);
const nights = Array.from({ length: NIGHTS }, (_, n) => {
  fs.appendFileSync(noteFile(n), `A walrus came on night ${n}.\n`);
  return timed('dream-digest', night(n + 1), 'changed', 1);
});
const recall = timed('loopkeeper', ['recall', 'walrus'], 'hits', NIGHTS);
fs.rmSync(home, { recursive: true });

const median = quantile(nights, 0.5);
const row = (name: string, ms: number, more = ''): void =>
  console.log(`${name.padEnd(36)} ${ms.toFixed(0).padStart(6)} ms${more}`);
console.log(`${NOTES} notes. Node ${process.versions.node}, ${os.cpus().length} x ${os.cpus()[0]?.model}`);
row('dream-digest, the first night', first);
row(
  `one note changed, median of ${NIGHTS} nights`,
  median,
  `  target ${TARGET_MS}: ${median < TARGET_MS ? 'met' : 'MISSED'}`,
);
row('loopkeeper recall', recall);
if (median >= TARGET_MS) process.exitCode = 1;
