import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { isRunning, sandbox, until } from '../../support/sandbox.ts';

const onLinux = process.platform === 'linux';

/** Children that are hard to end. Each adds its pid to `pids`; `ready` appears once all have. */
const ESCAPERS = [
  `sh -c 'trap "" TERM; echo $$ >> pids; while :; do sleep 1; done' &`,
  ...(onLinux
    ? [
        `(setsid sh -c 'echo $$ >> pids; exec sleep 300' &)`,
        `(env -i /usr/bin/setsid /bin/sh -c 'echo $$ >> pids; exec /bin/sleep 300' &)`,
      ]
    : []),
];
const STUBBORN = `touch pids\n${ESCAPERS.join('\n')}\nuntil [ $(wc -l < pids) -ge ${ESCAPERS.length} ]; do sleep 0.02; done; touch ready\n`;

const job = (settings) =>
  sandbox({ 'loopkeeper.yaml': `jobs: { a: ${JSON.stringify({ killGraceSeconds: 0.2, ...settings })} }` });

function survivors(box) {
  const pids = box.read('pids').trim().split('\n');
  expect(pids[0]).toMatch(/^\d+$/);
  return pids.filter(isRunning);
}

async function started(box) {
  const run = box.run('loop-run a');
  await until(() => box.exists('ready'));
  return { run };
}

describe('the whole tree ends', () => {
  test('at the time limit', async () => {
    const box = job({ command: `${STUBBORN}sleep 300`, timeoutSeconds: 2 });
    expect((await box.run('loop-run a')).code).toBe(124);
    expect(survivors(box)).toEqual([]);
    expect(box.finished('a')).toMatchObject([{ status: 'timeout', limits: { timeoutSeconds: 2 } }]);
  });

  test.each([
    ['on SIGTERM', (_box, run) => run.child.kill('SIGTERM')],
    ['on touch .auto-disabled', (box) => box.write('.auto-disabled', '')],
    ['on pause JOB', (box) => box.run('loopkeeper pause a')],
  ])('%s', async (_name, stop) => {
    const box = job({ command: `${STUBBORN}sleep 300` });
    const { run } = await started(box);
    await stop(box, run);
    expect((await run).code).toBe(143);
    expect(survivors(box)).toEqual([]);
    expect(box.finished('a')).toMatchObject([{ status: 'cancelled' }]);
  });

  test('when the job exits 0 and leaves them holding its stdout', async () => {
    const box = job({ command: STUBBORN, keepLeftovers: false });
    expect((await box.run('loop-run a')).code).toBe(0);
    expect(survivors(box)).toEqual([]);
    expect(box.finished('a')).toMatchObject([
      { status: 'ok', leftovers: { kept: false, names: expect.arrayContaining(['sh']) } },
    ]);
  });

  test('even when our reader has stalled', async () => {
    const box = job({ command: 'yes', timeoutSeconds: 0.5 });
    await box.shell('loop-run a | { until grep -q run.finished state/runs.jsonl 2>/dev/null; do sleep 0.05; done; }');
    expect(box.finished('a')).toMatchObject([{ status: 'timeout' }]);
  });
});

test('the lock holds until the last process has gone', async () => {
  const command = `trap 'touch asked' TERM; touch ready; until [ -e leave ]; do sleep 0.05; done`;
  const box = job({ command, killGraceSeconds: 60 });
  const { run } = await started(box);
  run.child.kill('SIGTERM');
  await until(() => box.exists('asked'));
  expect((await box.run('loop-run a')).stderr).toContain('already running');
  box.write('leave', '');
  expect((await run).code).toBe(143);
});

test('a kept leftover lives on, can still write, and does not hold the lock', async () => {
  const daemon = `(until [ -e go ]; do sleep 0.05; done; echo still here && touch wrote) &`;
  const box = job({ command: daemon, keepLeftovers: true });
  await box.run('loop-run a');
  await box.run('loop-run a -- true');
  box.write('go', '');
  await until(() => box.exists('wrote'));
  expect(box.finished('a')).toMatchObject([{ status: 'ok', leftovers: { kept: true } }, { status: 'ok' }]);
});

test('pause --drain lets a run finish and starts no other; resume and rm lift it', async () => {
  const box = job({ command: 'touch ready; until [ -e leave ]; do sleep 0.05; done; sleep 0.5' });
  const { run } = await started(box);
  expect((await box.run('loopkeeper pause --drain')).stdout).toContain('Left to finish: a');
  box.write('leave', '');
  expect((await run).code).toBe(0);
  await box.run('loopkeeper pause b');
  expect((await box.run('schedule-gate a')).code).toBe(1);
  expect((await box.run('loopkeeper resume')).stdout).toContain('Still paused: b');
  expect([(await box.run('schedule-gate a')).code, (await box.run('schedule-gate b')).code]).toEqual([0, 1]);
  box.remove('.auto-disabled.b');
  expect((await box.run('schedule-gate b')).code).toBe(0);
});

test('pause works when the config and the ledger are both broken', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'jobs: [', 'state/runs.jsonl': 'oops\n' });
  expect((await box.run('loopkeeper pause')).code).toBe(0);
  expect(box.exists('.auto-disabled')).toBe(true);
});

describe('when the wrapper is killed', () => {
  async function orphan(settings) {
    const box = job({
      command: `${STUBBORN}echo $$ >> pids; touch waiting; until [ -e leave ]; do sleep 0.05; done`,
      ...settings,
    });
    const { run } = await started(box);
    await until(() => box.exists('waiting'));
    run.child.kill('SIGKILL');
    await run;
    return box;
  }

  test('a trigger folds into the job while it lives, and pause ends it', async () => {
    const box = await orphan({});
    expect((await box.run('loop-run a -- touch second')).stderr).toContain('its wrapper has died');
    expect((await box.run('loopkeeper pause')).stdout).toContain('Ended, as their wrappers had died: a');
    expect([survivors(box), box.exists('second')]).toEqual([[], false]);
    expect(box.finished('a')).toMatchObject([{ status: 'cancelled' }]);
  });

  test('a run past its limit and grace is ended, and the new one starts', async () => {
    const box = await orphan({ timeoutSeconds: 4 });
    await until(async () => (await box.run('loop-run a -- touch second')) && box.exists('second'));
    expect(survivors(box)).toEqual([]);
    expect(box.finished('a')).toMatchObject([{ status: 'timeout' }, { status: 'ok' }]);
  });

  test.runIf(onLinux)('what the job leaves behind is ended, and the run is an orphan', async () => {
    const box = await orphan({});
    box.write('leave', '');
    await until(() => survivors(box).length === ESCAPERS.length);
    await box.run('loop-run a -- true');
    expect(survivors(box)).toEqual([]);
    expect(box.finished('a')).toMatchObject([{ status: 'orphaned' }, { status: 'ok' }]);
  });
});

test('a wrapper that is stopped past the limit is ended with its job', async () => {
  const box = job({ command: 'echo $$ > pids; touch ready; exec sleep 300', timeoutSeconds: 60 });
  const { run } = await started(box);
  run.child.kill('SIGSTOP');
  const { endStrays } = await import('../../../src/core/runs/orphans.ts');
  const { openRuns } = await import('../../../src/core/runs/queries.ts');
  // As --at would: a step of the real clock makes no run older.
  const later = { ...(await box.store()), now: () => Date.now() + 120_000 };
  expect(await endStrays(later, openRuns(later))).toMatchObject([{ status: 'timeout' }]);
  expect([(await run).signal, survivors(box)]).toEqual(['SIGKILL', []]);
  expect((await box.run('loop-run a -- echo next')).stdout).toBe('next\n');
});

test('the kill switch cuts short a long grace that has already begun', async () => {
  const command = `trap 'touch ready' TERM; while :; do sleep 0.05; done`;
  const box = job({ command, timeoutSeconds: 0.5, killGraceSeconds: 3000 });
  const { run } = await started(box);
  box.write('.auto-disabled', '');
  expect((await run).code).toBe(124);
});

test("a kept leftover goes on writing to the job's output file", async () => {
  const command = '(until [ -e go ]; do sleep 0.05; done; echo late) & echo early';
  const box = job({ command, keepLeftovers: true, stdoutFile: 'out' });
  await box.run('loop-run a');
  box.write('go', '');
  expect(await until(() => box.read('out').includes('late') && box.read('out'))).toBe('early\nlate\n');
});

describe('what a job leaves running', () => {
  test('goes on, is on record, and does not hold up the run or the next', async () => {
    const box = job({
      command: '(until [ -e go ]; do sleep 0.05; done; echo output; touch "done.$LOOPKEEPER_RUN_ID") &',
    });
    for (let i = 0; i < 2; i += 1) expect(await box.run('loop-run a')).toMatchObject({ code: 0, stderr: '' });
    expect(box.finished('a')).toMatchObject(Array(2).fill({ status: 'ok', leftovers: { kept: true } }));
    box.write('go', '');
    await until(() => box.finished('a').every(({ run }) => box.exists(`done.${run}`)));
  });

  test('is ended by the kill switch', async () => {
    const box = job({ command: STUBBORN });
    await box.run('loop-run a');
    expect(survivors(box)).toHaveLength(ESCAPERS.length);
    box.write('.auto-disabled', '');
    await until(() => box.ledger('runs', { type: 'leftovers.ended' }).length > 0);
    expect(survivors(box)).toEqual([]);
    expect((await box.run('loopkeeper runs')).stdout).toMatch(/ended \d leftovers .*kill switch/);
  });

  test("is ended at the job's time limit, and the operator is told", async () => {
    const box = job({ command: STUBBORN, timeoutSeconds: 3 });
    box.append('loopkeeper.yaml', '\nnotify: { command: cat >> "$HOME/told" }');
    await box.run('loop-run a');
    await until(() => box.exists('../told') && box.read('../told').includes('left running was ended'));
    expect(survivors(box)).toEqual([]);
  });
});

const canUnshare = onLinux && spawnSync('unshare', ['-rpf', '--mount-proc', 'true']).status === 0;

test.runIf(canUnshare)(
  'a run in a container and one on its host fold into each other, and neither is signalled',
  async () => {
    const contained = (line) => `unshare -rpf --mount-proc sh -c '${line}; true'`;
    for (const [first, second] of [
      [contained('loop-run a'), 'loop-run a'],
      ['loop-run a', contained('loop-run a')],
    ]) {
      const box = job({ command: 'touch ready; until [ -e go ]; do sleep 0.05; done' });
      const running = box.shell(first);
      await until(() => box.exists('ready'));
      expect((await box.shell(second)).stderr).toContain('already running');
      box.write('go', '');
      await running;
      expect(box.finished('a')).toMatchObject([{ status: 'ok' }]);
    }
  },
);

test.each(['> copy', '| cat > copy'])(
  "a background step's output arrives whole and in order through %s",
  async (way) => {
    const box = sandbox();
    const writes = 'i=0; while [ $i -lt 60 ]; do seq 20000; sleep 0.01; i=$((i + 1)); done';
    await box.shell(`(${writes}) > expected; loop-run a -- sh -c '(${writes}; touch done) &' ${way}`);
    await until(() => box.exists('done') && box.read('copy').length >= box.read('expected').length);
    expect(box.read('copy') === box.read('expected')).toBe(true);
  },
);

test("stopping a run spares what the job's earlier run left going", async () => {
  const steps =
    'until [ -e ready ]; do sleep 0.05; done; sh -c "touch stepping; until [ -e go ]; do sleep 0.05; done"; echo $? > code';
  const box = sandbox();
  await box.run('loop-run a --', ['sh', '-c', `(${steps}) &`]);
  const second = box.run('loop-run a --', ['sh', '-c', 'touch ready; sleep 300']);
  await until(() => box.exists('stepping'));
  second.child.kill('SIGTERM');
  await second;
  box.write('go', '');
  expect(await until(() => box.exists('code') && box.read('code'))).toBe('0\n');
});
