// The machine lets us down: its disk, its clock, its process table.

import { spawn, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { DAY, HOUR } from '../../src/base/clock.ts';
import { bootId, identify } from '../../src/base/processes/processes.ts';
import { actionLedger } from '../../src/core/actions/ledger.ts';
import { indexedActivity, scannedActivity } from '../../src/core/health/activity.ts';
import { askGate, claimLaunch } from '../../src/core/jobs/gate.ts';
import { holderOf, lockFile } from '../../src/core/runs/job-lock.ts';
import { runLedger } from '../../src/core/runs/ledger.ts';
import { endStrays } from '../../src/core/runs/orphans.ts';
import { openRuns } from '../../src/core/runs/queries.ts';
import { archiveOldLines } from '../../src/features/proofs/archive.ts';
import { removeLeftovers } from '../../src/features/workspace-upkeep/upkeep.ts';
import { alter, flaws, RUNS } from '../support/ledgers.ts';
import { FILE, note, propose } from '../support/proposals.ts';
import { isRunning, sandbox, until } from '../support/sandbox.ts';

const mount = (...words) => spawnSync('mount', words).status === 0;
const unmount = (folder) => spawnSync('umount', ['--lazy', folder]);

function canMount() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'loopkeeper-test-'));
  afterAll(() => fs.rmdirSync(folder));
  return mount('-t', 'tmpfs', 'tmpfs', folder) && unmount(folder).status === 0;
}

describe('on a small disk of its own', () => {
  const allowed = canMount();

  async function onSmallDisk(skip) {
    skip(!allowed, 'it needs the right to mount a tmpfs');
    const box = sandbox();
    box.env.TMPDIR = box.root;
    expect(mount('-t', 'tmpfs', '-o', 'size=2m', 'tmpfs', box.home)).toBe(true);
    onTestFinished(() => void unmount(box.home));
    box.write('loopkeeper.yaml', 'notify: { command: cat >> $HOME/told }\njobs: { a: { maxDailyRuns: 2 } }\n');
    box.append('loopkeeper.yaml', 'policy: { memory: { default: auto } }');
    await box.seed('a', [{ at: Date.now() }]);
    propose(box, note('tip', 'Retry once.'));
    return box;
  }

  const fill = (box) => expect(() => box.write('ballast', Buffer.alloc(2 << 20))).toThrow('ENOSPC');
  const remount = (box, mode) => expect(mount('-o', `remount,${mode}`, box.home)).toBe(true);

  test.for([
    ['full', fill, (box) => box.remove('ballast')],
    ['read-only', (box) => remount(box, 'ro'), (box) => remount(box, 'rw')],
  ])(
    'that is %s, a job with a limit does not start, reading and alerts go on, and all recovers',
    async ([, harm, mend], { skip }) => {
      const box = await onSmallDisk(skip);
      const before = box.read(FILE);
      harm(box);
      for (const line of ['loop-run a -- touch ../ran', 'schedule-gate a --claim', 'proposal-apply']) {
        const stderr = expect.stringMatching(/full or read-only|ENOSPC|EROFS/);
        expect(await box.run(line), line).toMatchObject({ code: 3, stdout: '', stderr });
      }
      expect([box.exists('../ran'), box.read(FILE)]).toEqual([false, before]);
      expect((await box.run('loopkeeper status --json')).json).toMatchObject({ jobs: [{ job: 'a', runs: 1 }] });
      expect((await box.run('loopkeeper verify')).code).toBe(0);
      expect((await box.run('freshness-watchdog')).code).toBe(1);
      expect(box.read('../told')).toContain('cannot be written');

      mend(box);
      expect((await box.run('proposal-apply --json')).json.applied).toHaveLength(1);
      expect([(await box.run('schedule-gate a --claim')).code, (await box.run('schedule-gate a')).code]).toEqual([
        0, 1,
      ]);
      expect(await flaws(box.home)).toEqual([]);
    },
  );

  test.for([
    ['full', fill, (box) => box.remove('ballast')],
    ['read-only', (box) => remount(box, 'ro'), (box) => remount(box, 'rw')],
  ])('that is %s, a job with no limit runs under its lock, and is recorded later', async ([, harm, mend], { skip }) => {
    const box = await onSmallDisk(skip);
    harm(box);
    const running = box.run('loop-run b --', ['sh', '-c', 'touch ../began; until [ -e ../go ]; do sleep 0.05; done']);
    await until(() => box.exists('../began'));
    expect((await box.run('loop-run b -- true')).stderr).toContain('already running');
    box.write('../go', '');
    expect((await running).code).toBe(0);
    mend(box);
    await box.run('schedule-gate b');
    expect([box.finished('b'), await flaws(box.home)]).toMatchObject([[{ status: 'ok' }], []]);
  });

  test('a write lock that cannot be written lets nobody in, and reading goes on', async ({ skip }) => {
    const box = await onSmallDisk(skip);
    const lock = box.at('state/write.lock');
    expect(mount('-o', 'bind,ro', lock, lock)).toBe(true);
    expect(await box.run('loop-run a -- touch ../ran')).toMatchObject({
      code: 3,
      stderr: expect.stringContaining(`Cannot take the write lock ${lock}`),
    });
    expect(box.exists('../ran')).toBe(false);
    box.remove('state/loop.db');
    expect((await box.run('loopkeeper status --json')).json).toMatchObject({ jobs: [{ job: 'a', runs: 1 }] });
    expect((await box.run('freshness-watchdog')).code).toBe(1);
    expect(box.read('../told')).toContain('write.lock');
  });

  test('a job that fills it is still closed once there is room', async ({ skip }) => {
    const box = await onSmallDisk(skip);
    const { code } = await box.run('loop-run b --', ['sh', '-c', 'cat /dev/zero > ballast']);
    expect(code).not.toBe(0);
    box.remove('ballast');
    expect((await box.run('loop-run b -- true')).code).toBe(0);
    expect(box.finished('b').map(({ status }) => status)).toEqual(['error', 'ok']);
    expect(await flaws(box.home)).toEqual([]);
  });
});

test('an append that only partly fits is taken back, and a job with a limit does not start', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'jobs: { a: { maxDailyRuns: 9 } }' });
  await box.seed('a', [{ error: 'x'.repeat(1 << 20) }]);
  const before = box.read(RUNS);
  // In blocks of 512 bytes. The long command makes the next line cross the limit.
  const limit = Math.ceil(before.length / 512);
  const { code, stderr } = await box.shell(`ulimit -f ${limit}; loop-run a -- sh -c ': > ran' ${'x'.repeat(600)}`);
  expect([code, box.exists('ran'), box.read(RUNS) === before]).toEqual([3, false, true]);
  expect(stderr).toMatch(/Cannot write to .*runs.jsonl: EFBIG/);
});

describe('status over a damaged ledger', () => {
  test('shows the lines on both sides of the damage, and names it', async () => {
    const box = sandbox({ 'loopkeeper.yaml': 'jobs: { a: }' });
    await box.seed('a', [1, 1, 1, { status: 'error' }]);
    alter(box, (lines) => lines.with(1, 'oops'));
    const before = box.snapshot();
    expect(await box.run('loopkeeper status')).toMatchObject({
      code: 3,
      stdout: expect.stringMatching(/^a +\+\+x/m),
      stderr: expect.stringMatching(/runs.jsonl:2: .*repair.*leaves out 1 line/s),
    });
    expect(await box.run('loopkeeper status --prometheus')).toMatchObject({ code: 3, stdout: '' });
    expect(box.snapshot()).toEqual(before);
  });

  test('loses only the lines of an archive that is corrupt', async () => {
    const box = sandbox({ 'loopkeeper.yaml': 'jobs: { a: }' });
    await box.seed('a', Array(20).fill(1));
    const [first] = await archiveOldLines(await box.store(), box.at(RUNS), { before: Infinity, archiveBytes: 1500 });
    box.write(first.file, 'oops');
    box.remove('state/loop.db');
    expect((await box.run('loopkeeper status --json')).json).toMatchObject({
      jobs: [{ job: 'a', runs: 20 - first.last }],
      error: expect.stringContaining(first.file),
      exitCode: 3,
    });
  });
});

describe('when the clock jumps', () => {
  test('a day keeps its count however often it is entered, and a start in the future blocks nothing', async () => {
    const box = sandbox({ 'loopkeeper.yaml': 'jobs: { a: { maxDailyRuns: 1, intervalMinutes: 60 } }' });
    let now = 0;
    const store = await box.store({ now: () => now });
    const answers = [0, 365, 0.1, -365, 0.2, 1].map((days) => {
      now = Date.parse('2026-03-02T06:00Z') + days * DAY;
      return claimLaunch(store, 'a').objection?.skip;
    });
    expect(answers).toEqual([undefined, undefined, 'daily-runs', undefined, 'daily-runs', undefined]);
    expect(await flaws(box.home)).toEqual([]);
  });

  test('back, however many runs it had dated ahead, the watchdog, the lists and the logs go by the rest', async () => {
    const box = sandbox({ 'loopkeeper.yaml': 'jobs: { a: { schedule: "0 * * * *", logs: { keep: 2 } } }' });
    const ahead = Array.from({ length: 60 }, (_, i) => ({ at: Date.now() + 365 * DAY + i * HOUR }));
    await box.seed('a', ahead);
    for (const name of ['29990101T000000000-aaaaaa', '29990102T000000000-aaaaaa'])
      box.write(`state/logs/a/${name}.log`, '');
    for (const word of ['first', 'second']) await box.run('loop-run a --', ['sh', '-c', `echo ${word}; false`]);

    const [second, first, third] = (await box.run('loopkeeper runs a --json')).json.runs;
    expect(Date.parse(third.startedAt)).toBe(ahead.at(-1).at);
    expect(fs.readdirSync(box.at('state/logs/a')).sort()).toEqual([`${first.run}.log`, `${second.run}.log`]);
    expect((await box.run('loopkeeper logs a')).stdout).toBe('second\n');
    const store = await box.store();
    for (const activities of [indexedActivity(store), scannedActivity(store)])
      expect(activities.of('a')).toMatchObject({ outcomes: ['error', 'error'], starts: { length: 2 } });
  });

  test.each([1, 250])(
    'back, with %i runs dated a year ahead, the audit proposes what it did without them',
    async (count) => {
      const box = sandbox({ 'loopkeeper.yaml': 'jobs: { a: { timeoutSeconds: 3600 } }' });
      await box.seed(
        'a',
        Array.from({ length: 80 }, (_, i) => ({ at: Date.now() - (80 - i) * DAY, seconds: 20 + (i % 7) })),
      );
      const proposed = async () => (await box.run('budget-audit --dry-run --json')).json.applies;
      const before = await proposed();
      expect(before).toHaveLength(1);
      await box.seed(
        'a',
        Array.from({ length: count }, (_, i) => ({ at: Date.now() + 365 * DAY + i * HOUR })),
      );
      expect(await proposed()).toEqual(before);
    },
  );

  test.runIf(process.platform === 'linux').each([
    ['ahead, a run within its limit is left alone', DAY, 600, []],
    ['back, a run past its limit is still ended', -DAY, 2, [{ status: 'timeout' }]],
  ])('%s', async (_name, jump, timeoutSeconds, ended) => {
    const jobs = { a: { command: 'exec sleep 60', timeoutSeconds, killGraceSeconds: 0.1 } };
    const box = sandbox({ 'loopkeeper.yaml': JSON.stringify({ jobs }) });
    const wrapper = box.run('loop-run a');
    const { pid } = await until(() => holderOf(lockFile(box, 'a'))?.leader);
    onTestFinished(() => void (isRunning(pid) && process.kill(pid, 'SIGKILL')));
    wrapper.child.kill('SIGKILL');
    await wrapper;
    const store = await box.store({ now: () => Date.now() + jump });
    await until(async () => (await endStrays(store, openRuns(store))).length === ended.length);
    expect(box.finished('a')).toMatchObject(ended);
    expect(isRunning(pid)).toBe(ended.length === 0);
  });
});

test.each([
  ['with flock(1)', {}],
  ['without it', { PATH: '/nonexistent' }],
])('after a reboot %s, a stranger with the same pid holds nothing up and is not harmed', async (_name, env) => {
  const box = sandbox({ 'loopkeeper.yaml': 'jobs: { a: { timeoutSeconds: 1 } }' });
  const stranger = spawn('sleep', ['60'], { detached: true, env: { LOOPKEEPER_RUN_ID: 'before' } });
  onTestFinished(() => void stranger.kill());
  // Even the start time is the same, as it can be for what starts at boot.
  const [id, boot] = [identify(stranger.pid), 'an earlier boot'];
  const store = await box.store({ now: () => Date.now() - DAY });
  const limits = { timeoutSeconds: 1, maxOutputTokens: null };
  store.append(runLedger, { type: 'run.started', job: 'a', run: 'before', limits, billing: 'none', boot, wrapper: id });
  store.append(actionLedger, {
    ...{ type: 'action.applying', id: 'abc', kind: 'command', target: 'true', argv: ['true'], cwd: box.home },
    ...{
      reason: 'r',
      why: 'w',
      by: 'policy',
      proposedAt: new Date().toISOString(),
      intent: { to: 'applied', boot, ...id },
    },
  });
  box.write('state/locks/a.lock', JSON.stringify({ run: 'before', boot, wrapper: id, leader: id }));
  fs.mkdirSync(box.at('state/locks/a.lock.d'));

  expect((await box.run('loop-run a -- /bin/echo ran', { env })).stdout).toBe('ran\n');
  expect(box.finished('a')[0]).toMatchObject({ status: 'orphaned', error: 'the machine restarted while it ran' });
  expect((await box.run('proposal-apply --json', { env })).json.failed).toMatchObject([{ id: 'abc' }]);
  expect(isRunning(stranger.pid)).toBe(true);
});

test('a pid that was used again within one boot is not taken for the wrapper', async () => {
  const box = sandbox();
  const store = await box.store();

  const wrapper = { pid: process.pid, start: '1' };
  store.append(runLedger, {
    type: 'run.started',
    job: 'a',
    run: 'dead',
    limits: {},
    billing: 'none',
    boot: bootId(),
    wrapper,
  });
  expect(askGate(store, 'a').objection).toBeUndefined();
});

test("upkeep removes a killed command's scratch files after a day, and nothing that is in use or not ours", async () => {
  const [ended, open] = ['20260302T040000000-aaaaaa', '20260302T040000000-bbbbbb'];
  const goes = [
    'state/.trees.cache.7.tmp',
    'state/probe.7',
    `state/locks/${ended}.1`,
    'memory/.applied-notes.md.7.tmp',
  ];
  const stays = [`state/locks/${open}.usage.json`, 'memory/.mine.md.7.tmp', 'memory/.applied-notes.md.7.outgoing.tmp'];
  const box = sandbox(Object.fromEntries([...goes, ...stays].map((file) => [file, ''])));
  const store = await box.store();
  store.append(runLedger, { type: 'run.started', job: 'a', run: open });
  expect(await removeLeftovers(store)).toEqual([]);
  const later = await box.store({ now: () => Date.now() + 2 * DAY });
  expect(await removeLeftovers(later)).toEqual(['Removed 4 scratch files that killed commands had left.']);
  expect([...goes, ...stays].filter(box.exists)).toEqual(stays);
});

test.each([
  ['is emptied', ': > state/runs.jsonl'],
  ['goes with its folder', 'rm -r state'],
])('a run is recorded, and its cost counts, when the ledger %s meanwhile', async (_name, harm) => {
  const box = sandbox({ 'loopkeeper.yaml': 'budget: { dailyUsd: 1 }\njobs: { a: { maxRunUsd: 0.6 } }' });
  const { code, stderr } = await box.run('loop-run a --', ['sh', '-c', harm]);
  expect([code, stderr]).toEqual([0, expect.stringContaining('the ledger lost the start')]);
  expect(box.ledger('runs')).toMatchObject([{ type: 'run.finished', job: 'a', status: 'ok', realUsd: 0.6 }]);
  expect((await box.run('schedule-gate a')).code).toBe(1);
});
