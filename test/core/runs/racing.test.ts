import { describe, expect, test } from 'vitest';
import { sandbox, until } from '../../support/sandbox.ts';

/** Fails if another copy is inside at the same time. It needs no PATH. */
const EXCLUSIVE =
  '/bin/mkdir inside || echo overlap >> starts; echo start >> starts; /bin/sleep 0.05; /bin/rmdir inside';
const HOLDS = 'touch $LOOPKEEPER_JOB.ready; until [ -e leave ]; do sleep 0.05; done';

const workspace = (config) => sandbox({ 'loopkeeper.yaml': JSON.stringify(config) });

describe.each([
  ['with flock(1)', {}],
  ['without it', { PATH: '/nonexistent' }],
])('%s', (_name, env) => {
  test('forty racing triggers never overlap, and start no more than the daily cap', async () => {
    const box = workspace({ jobs: { a: { command: EXCLUSIVE, maxDailyRuns: 2 } } });
    const results = await Promise.all(Array.from({ length: 40 }, () => box.run('loop-run a --quiet', { env })));
    expect(results.filter(({ code, stderr }) => code !== 0 || stderr !== '')).toEqual([]);
    // All forty may have folded into one run, so one more trigger makes the count certain.
    await box.run('loop-run a', { env });
    expect(box.read('starts')).toBe('start\nstart\n');
    expect(box.finished('a')).toHaveLength(2);
    expect((await box.run('loopkeeper verify')).code).toBe(0);
  });

  test('the lock of a dead holder is taken over, and that of a living one is not', async () => {
    const box = workspace({ jobs: { a: { command: 'echo $$ > pid; exec /bin/sleep 300' } } });
    const first = box.run('loop-run a', { env });
    const pid = await until(() => box.exists('pid') && Number(box.read('pid')));
    first.child.kill('SIGKILL');
    await first;
    expect((await box.run('loop-run a -- /bin/echo second', { env })).stdout).toBe('');
    process.kill(pid, 'SIGKILL');
    await until(async () => (await box.run('loop-run a -- /bin/echo third', { env })).stdout === 'third\n');
    expect(box.finished('a')).toMatchObject([{ status: 'orphaned' }, { status: 'ok' }]);
  });
});

test('parallel jobs cannot start past the budget together', async () => {
  const names = ['a', 'b', 'c', 'd', 'e'];
  const box = workspace({
    budget: { dailyUsd: 1 },
    jobs: Object.fromEntries(names.map((name) => [name, { command: HOLDS, maxRunUsd: 0.4 }])),
  });
  const runs = names.map((name) => box.run(`loop-run ${name}`));
  await until(() => box.ledger('runs').length === 5);
  box.write('leave', '');
  const reasons = (await Promise.all(runs)).map(({ stderr }) => stderr).filter((text) => text.includes('skipped'));
  expect(reasons).toEqual(Array(3).fill(expect.stringContaining('running jobs hold $0.80 and this run holds $0.40')));
});

describe('slots', () => {
  const yearly = { command: 'echo ran', schedule: '0 0 1 1 *' };

  test('a slot runs once although two schedulers fire it', async () => {
    const box = workspace({ jobs: { a: yearly } });
    const results = await Promise.all([1, 2, 3].map(() => box.run('loop-run a --scheduled')));
    results.push(await box.run('loop-run a --scheduled'));
    expect(results.map(({ stdout, stderr }) => stdout + stderr).join('')).toBe('ran\n');
    expect((await box.run('loop-run a')).stdout).toBe('ran\n');
  });

  test('a frequent tick runs a slot that has just come, and catches a missed one up only when asked, once', async () => {
    const past = new Date(Date.now() - 3_600_000);
    const schedule = `${past.getUTCMinutes()} ${past.getUTCHours()} * * *`;
    const box = workspace({
      jobs: {
        due: { ...yearly, schedule: '* * * * *' },
        missed: { ...yearly, schedule },
        eager: { ...yearly, schedule, catchUp: true },
        new: { ...yearly, schedule, catchUp: true },
      },
    });
    for (const name of ['missed', 'eager']) await box.seed(name, [{ at: Date.now() - 5 * 86_400_000 }]);
    const outputs = [];
    for (const name of ['due', 'missed', 'eager', 'eager', 'new'])
      outputs.push((await box.run(`loop-run ${name} --if-due`)).stdout);
    expect(outputs).toEqual(['ran\n', '', 'ran\n', '', '']);
  });
});

test('after: each success of the other job allows one success of this one', async () => {
  const box = workspace({ jobs: { fetch: {}, report: { command: 'echo ran', after: 'fetch' } } });
  const report = async () =>
    Object.values(await box.run('loop-run report'))
      .slice(2)
      .join('');
  expect(await report()).toContain('fetch, which has not run yet');
  await box.run('loop-run fetch -- false');
  expect(await report()).toContain('whose last run was not ok');
  await box.run('loop-run fetch -- true');
  expect(await report()).toBe('ran\n');
  expect(await report()).toContain('has not run again');
});

test.each([
  ['a shared lock', { lock: 'gpu' }],
  ['the job that it runs after', { after: 'a' }],
])('a job waits for %s, and triggers fold into the wait', async (_name, settings) => {
  const box = workspace({
    jobs: {
      a: { command: HOLDS, lock: 'gpu' },
      b: { command: 'echo ran', ...settings },
      c: { command: 'echo ran', lock: 'gpu', waitMinutes: 0 },
    },
  });
  const first = box.run('loop-run a');
  await until(() => box.exists('a.ready'));
  const second = box.run('loop-run b');
  await until(() => box.ledger('runs', { skip: 'waiting' }).length > 0);
  expect((await box.run('loop-run b')).stderr).toContain('already running or waiting');
  expect((await box.run('loop-run c')).stderr).toBe('c skipped: it has to wait for the lock gpu, which a holds.\n');
  box.write('leave', '');
  expect([(await first).code, (await second).stdout]).toEqual([0, 'ran\n']);
  expect(
    box
      .ledger('runs')
      .filter(({ run }) => run)
      .map(({ job }) => job),
  ).toEqual(['a', 'a', 'b', 'b']);
});

test('a job that is disabled while it waits does not start', async () => {
  const jobs = { a: { command: HOLDS, lock: 'gpu' }, b: { command: 'echo ran', lock: 'gpu' } };
  const box = workspace({ jobs });
  const first = box.run('loop-run a');
  await until(() => box.exists('a.ready'));
  const second = box.run('loop-run b');
  await until(() => box.ledger('runs', { skip: 'waiting' }).length > 0);
  box.write('next.yaml', JSON.stringify({ jobs: { ...jobs, b: { ...jobs.b, enabled: false } } }));
  await box.shell('mv next.yaml loopkeeper.yaml');
  expect(await second).toMatchObject({ stdout: '', stderr: expect.stringContaining('disabled') });
  box.write('leave', '');
  await first;
});
