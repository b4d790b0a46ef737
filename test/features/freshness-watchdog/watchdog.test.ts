import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { hostJob, hostRun, hourly, stateFolder, withGateway } from '../../support/openclaw.ts';
import { isRunning, sandbox, until } from '../../support/sandbox.ts';
import { at, mail, NOTIFY, tick, watched } from '../../support/watching.ts';

const names = (list) => list.map(({ job }) => job);
const ERROR = { status: 'error', error: 'no key' };

test('an overdue job is reported once its grace is over, told once, and its recovery once', async () => {
  const box = await watched({ a: { schedule: '0 7 * * *' } }, { a: ['02T07:00'] });
  expect(await tick(box, '03T07:10')).toMatchObject({ code: 0 });
  const late = await tick(box, '03T07:15');
  expect([late.code, late.json.overdue]).toMatchObject([1, [{ job: 'a', dueAt: '2026-03-03T07:00:00.000Z' }]]);
  await tick(box, '03T07:30');
  await box.seed('a', [{ at: at('03T07:40') }]);
  for (const time of ['03T07:45', '03T08:00']) expect((await tick(box, time)).code).toBe(0);
  expect(mail(box)).toEqual([
    expect.stringContaining('a is overdue: it was due at 2026-03-03 07:00'),
    expect.stringContaining('a has recovered'),
  ]);
});

test('--check-only writes and sends nothing', async () => {
  const box = await watched({ a: { schedule: '0 7 * * *' } }, { a: ['02T07:00'] });
  const before = box.snapshot();
  expect([names((await tick(box, '09T00:00', ' --check-only')).json.overdue), box.snapshot()]).toEqual([['a'], before]);
});

test('a job that never ran is counted from when it was first seen', async () => {
  const box = await watched({ a: { schedule: '0 7 * * *' } });
  expect([(await tick(box, '02T12:00')).code, (await tick(box, '03T07:00')).code]).toEqual([0, 0]);
  expect((await tick(box, '03T07:15')).json.overdue).toMatchObject([{ job: 'a', kind: 'never-ran', lastRunAt: null }]);
});

test.each([
  ['off-hours', { schedule: '0 * * * *', hours: '5-22' }, ['02T21:00'], '03T05:10', '03T05:11'],
  ['an interval', { schedule: '*/5 * * * *', intervalMinutes: 90 }, ['02T07:00'], '02T08:40', '02T08:41'],
  ['a spent run cap', { schedule: '0 * * * *', maxDailyRuns: 2 }, ['02T00:00', '02T01:00'], '03T00:10', '03T00:11'],
  ['a longer grace', { schedule: '0 * * * *', graceMinutes: 45 }, ['02T07:00'], '02T08:45', '02T08:46'],
  ['no schedule, by day', {}, ['02T12:00'], '02T13:40', '02T13:41'],
  ['no schedule, by night', {}, ['02T23:00'], '03T03:10', '03T03:11'],
  ['no schedule, over dawn', {}, ['03T03:30'], '03T06:40', '03T06:41'],
  ['no schedule, and an interval at the threshold', { intervalMinutes: 90 }, ['02T12:00'], '02T14:25', '02T14:26'],
  ['no schedule, and hours', { hours: '9-17' }, ['02T16:30'], '03T10:40', '03T10:41'],
  ['no schedule, and a daily habit', {}, ['01T12:00', '02T12:00'], '03T18:10', '03T18:11'],
])('with %s, a job is in time until the minute that it is not', async (_name, settings, runs, inTime, late) => {
  const box = await watched({ a: settings }, { a: runs });
  expect([(await tick(box, inTime, ' --check-only')).code, (await tick(box, late, ' --check-only')).code]).toEqual([
    0, 1,
  ]);
});

test('a spent budget is no outage on any day that it is spent, and is told once a day', async () => {
  const box = await watched(
    { a: { schedule: '0 * * * *', maxRunUsd: 1 }, big: { maxRunUsd: 1, watch: false } },
    { a: ['02T00:00'] },
    { budget: { dailyUsd: 1 } },
  );
  for (const day of ['02', '03']) {
    await box.run(`schedule-gate big --claim --at 2026-03-${day}T00:00:00Z`);
    await box.run(`schedule-gate a --claim --at 2026-03-${day}T01:00:00Z`);
    for (const time of ['12:00', '23:45']) expect((await tick(box, `${day}T${time}`)).code).toBe(0);
  }
  expect(mail(box)).toEqual(
    Array(2).fill(expect.stringContaining("$1.00 of today's budget of $1.00 is spent. It has stopped a.")),
  );
  expect(names((await tick(box, '04T00:15')).json.overdue)).toEqual(['a']);
});

test('a pause is no outage, gets one reminder after a day, and its slots are not held against the job', async () => {
  const box = await watched({ a: { schedule: '0 * * * *' } }, { a: ['02T07:00'] });
  box.write('.auto-disabled', '');
  fs.utimesSync(box.at('.auto-disabled'), at('02T07:30') / 1000, at('02T07:30') / 1000);
  for (const time of ['02T12:00', '03T08:00', '04T08:00', '05T08:00']) expect((await tick(box, time)).code).toBe(0);
  box.remove('.auto-disabled');
  expect([(await tick(box, '05T08:15')).code, (await tick(box, '05T09:00')).code]).toEqual([0, 0]);
  expect(mail(box)).toEqual([expect.stringContaining('The workspace has been paused for 24.5 h')]);
  expect((await tick(box, '05T09:15')).code).toBe(1);
});

test('resume lists the slots that were missed', async () => {
  const box = await watched({
    a: { schedule: '* * * * *', catchUp: true },
    off: { schedule: '* * * * *', enabled: false },
    b: {},
  });
  box.write('.auto-disabled', '');
  const since = Date.now() / 1000 - 3600;
  fs.utimesSync(box.at('.auto-disabled'), since, since);
  expect((await box.run('loopkeeper resume')).stdout).toMatch(
    /^Resumed the workspace.\na missed 6[01] slots, the last at .* It will catch up once.\n$/,
  );
});

test('pausing or rescheduling an overdue job is no recovery', async () => {
  const box = await watched(
    { a: { schedule: '0 * * * *' }, b: { schedule: '0 * * * *' } },
    { a: ['02T07:00'], b: ['02T07:00'] },
  );
  await tick(box, '02T09:00');
  box.write(
    'loopkeeper.yaml',
    JSON.stringify({ timezone: 'UTC', notify: NOTIFY, jobs: { a: { enabled: false }, b: { schedule: '30 * * * *' } } }),
  );
  expect([(await tick(box, '02T09:15')).code, mail(box).length]).toEqual([0, 1]);
});

test('a daily job is failing at its first failure, and an hourly one at its third', async () => {
  const failures = (n) => Array.from({ length: n }, (_, i) => ({ at: at(`02T0${7 - n + 1 + i}:00`), ...ERROR }));
  const box = await watched(
    { daily: { schedule: '0 7 * * *' }, two: { schedule: '0 * * * *' }, three: { schedule: '0 * * * *' } },
    { daily: failures(1), two: failures(2), three: failures(3) },
  );
  expect((await tick(box, '02T07:15')).json.failing).toMatchObject([
    { job: 'daily', message: expect.stringContaining('no key') },
    { job: 'three' },
  ]);
});

test('a job that waits for a failing one is not a second outage', async () => {
  const jobs = { fetch: { schedule: '0 7 * * *' }, report: { schedule: '0 8 * * *', after: 'fetch' } };
  const box = await watched(jobs, { fetch: [{ at: at('03T07:00'), ...ERROR }], report: ['02T08:00'] });
  expect((await tick(box, '03T09:00')).json).toMatchObject({ failing: [{ job: 'fetch' }], overdue: [] });
});

test('but one that has died is overdue, however often the job before it runs', async () => {
  const jobs = { fetch: { schedule: '0 * * * *', watch: false }, report: { schedule: '55 7 * * *', after: 'fetch' } };
  const hourly = Array.from({ length: 50 }, (_, i) => ({ at: at('01T07:00') + i * 3_600_000 }));
  const box = await watched(jobs, { fetch: hourly, report: ['01T07:55'] });
  expect((await tick(box, '03T08:15')).json.overdue).toMatchObject([
    { job: 'report', dueAt: '2026-03-02T07:55:00.000Z' },
  ]);
});

test('what was recorded while the clock was ahead silences nothing', async () => {
  const box = await watched(
    { a: { schedule: '0 * * * *' }, never: { schedule: '0 * * * *' } },
    { a: ['01T07:00', '20T07:00'] },
  );
  await tick(box, '25T00:00');
  expect((await tick(box, '02T00:00')).json).toMatchObject({ overdue: [{ job: 'a' }], alerts: { sent: 1 } });
  expect(names((await tick(box, '02T01:15')).json.overdue)).toEqual(['a', 'never']);
});

test('an overdue job has not recovered until a run of it succeeds', async () => {
  const box = await watched({ a: { schedule: '0 * * * *' } }, { a: ['02T07:00'] });
  await tick(box, '02T08:15');
  await box.seed('a', [{ at: at('02T09:00'), ...ERROR }]);
  expect((await tick(box, '02T09:15')).json.alerts.sent).toBe(0);
  await box.seed('a', [{ at: at('02T10:00') }]);
  await tick(box, '02T10:15');
  expect(mail(box)[1]).toContain('a has recovered');
});

test('runs by hand before the install make nothing overdue', async () => {
  const box = await watched({ a: { schedule: '0 7 * * *', command: 'true' } }, { a: ['02T07:30'] });
  box.write('table', '');
  await box.run('loopkeeper crontab --install --file table');
  expect((await box.run('freshness-watchdog --json')).json.overdue).toEqual([]);
});

test('idleness is judged by how often the job usually finds work', async () => {
  const runs = ['01T07:00', '02T07:00', '03T07:00', { at: at('06T06:00'), idle: true }];
  const box = await watched({ a: { schedule: '0 0 1 1 *' } }, { a: runs });
  expect([(await tick(box, '06T06:30')).json.idle, names((await tick(box, '06T07:30')).json.idle)]).toEqual([
    [],
    ['a'],
  ]);
});

test('a job that vanishes is told once, and reported until it is acknowledged', async () => {
  const box = await watched({ a: { schedule: '0 7 * * *' } });
  await box.run('loop-run by-hand -- true');
  await tick(box, '02T12:00');
  box.write('loopkeeper.yaml', JSON.stringify({ notify: NOTIFY }));
  for (const time of ['02T12:15', '03T12:15']) expect(names((await tick(box, time)).json.vanished)).toEqual(['a']);
  await box.run('loopkeeper alerts ack a');
  expect([(await tick(box, '03T12:30')).code, (await tick(box, '03T12:45')).code, mail(box).length]).toEqual([0, 0, 1]);
});

test('a run past its limit is stuck; under the kill switch, one without a wrapper is ended', async () => {
  const box = await watched({ a: { command: 'echo $$ > pid; exec sleep 300', timeoutSeconds: 600 } });
  const run = box.run('loop-run a');
  const pid = await until(() => box.exists('pid') && Number(box.read('pid')));
  const check = (minutes) =>
    box.run(`freshness-watchdog --json --check-only --at ${new Date(Date.now() + minutes * 60_000).toISOString()}`);
  expect([(await check(15)).code, names((await check(21)).json.stuck)]).toEqual([0, ['a']]);
  run.child.kill('SIGKILL');
  await run;
  box.write('.auto-disabled', '');
  await box.run('freshness-watchdog');
  expect([isRunning(pid), box.finished('a')]).toMatchObject([false, [{ status: 'cancelled' }]]);
});

test("a file's age can be watched", async () => {
  const box = await watched({}, {}, { watchdog: { files: { backup: { path: 'b.tar', maxAgeMinutes: 60 } } } });
  const files = async () => (await box.run('freshness-watchdog --json')).json.files.map(({ message }) => message);
  expect(await files()).toEqual([expect.stringContaining('does not exist')]);
  box.write('b.tar', '');
  expect(await files()).toEqual([]);
  fs.utimesSync(box.at('b.tar'), 0, Date.now() / 1000 - 3 * 3600);
  expect(await files()).toEqual([expect.stringContaining('is 3 h old')]);
});

describe("a host's jobs", () => {
  const now = (box) => box.run('freshness-watchdog --json');

  test('are watched one by one, and a gateway that is down is one alert', async () => {
    const runs = [hostRun('a', Date.now() - 60_000, 5), hostRun('b', Date.now() - 3 * 3_600_000, 5)];
    const { box, gateway } = withGateway(
      'new',
      [hostJob('a', 60), hostJob('b', 60), hostJob('c', 60, { enabled: false })],
      runs,
      `notify: ${JSON.stringify(NOTIFY)}`,
    );
    expect(names((await now(box)).json.overdue)).toEqual(['name-b']);
    gateway.change((state) => Object.assign(state, { down: true }));
    expect((await now(box)).json).toMatchObject({ overdue: [], vanished: [], faults: [{ kind: 'host-down' }] });
    gateway.change((state) => Object.assign(state, { down: false, jobs: state.jobs.slice(1) }));
    expect(names((await now(box)).json.vanished)).toEqual(['name-a']);
    expect(mail(box)).toEqual([
      expect.stringContaining('name-b is overdue'),
      expect.stringMatching(/: 1 alert\nOpenClaw is down/),
      expect.stringMatching(/name-a has vanished from OpenClaw.*\nOpenClaw has recovered/),
    ]);
    expect((await box.run('loopkeeper status')).stdout).toMatch(/name-b .* 3h ago .* 60s +OVERDUE/);
  });

  test('that have all stopped, in a folder that is only read, are one alert too', async () => {
    const ids = ['a', 'b', 'c'];
    const runs = ids.flatMap((id) => hourly(id, [5, 5, 5]).slice(0, 1));
    const box = sandbox({
      'loopkeeper.yaml': 'hosts: { openclaw: { dir: claw } }',
      ...stateFolder(
        ids.map((id) => hostJob(id, 60)),
        runs,
      ),
    });
    expect((await now(box)).json).toMatchObject({ overdue: [], faults: [{ kind: 'host-down' }], alerts: { sent: 1 } });
  });
});

describe('it outlives what it watches', () => {
  const NO_SQLITE = `process.dlopen = () => { throw new Error('NODE_MODULE_VERSION 115'); };`;
  const FULL_DISK = `const fs = require('fs');
    for (const name of ['writeFileSync', 'openSync']) {
      const real = fs[name];
      fs[name] = (file, ...rest) => {
        if (String(file).includes('/work/state/') && (name === 'writeFileSync' || /^[aw]/.test(rest[0])))
          throw Object.assign(new Error('ENOSPC: no space left on device, write'), { code: 'ENOSPC' });
        return real(file, ...rest);
      };
    }`;
  const preload = (source) => (box) => {
    box.write('../fault.cjs', source);
    return { NODE_OPTIONS: `--require ${box.root}/fault.cjs`, TMPDIR: box.root };
  };

  test.each([
    ['the index is corrupt', (box) => box.write('state/loop.db', 'garbage'.repeat(999)), undefined],
    ['SQLite will not load', preload(NO_SQLITE), 'SQLite will not load'],
    ['the disk is full', preload(FULL_DISK), 'no space left'],
    ['the config no longer parses', (box) => box.append('loopkeeper.yaml', '\n]'), 'loopkeeper.yaml:2'],
    ['the run ledger is damaged', (box) => box.append('state/runs.jsonl', 'oops\n'), 'runs.jsonl:2'],
    ['the write lock is damaged', (box) => box.write('state/write.lock', 'garbage'.repeat(99)), 'write.lock'],
    [
      'its own ledger cannot be read',
      (box) => fs.mkdirSync(box.at('state/alerts.jsonl/x'), { recursive: true }) && undefined,
      'EISDIR',
    ],
    ['its own ledger is damaged', (box) => box.write('state/alerts.jsonl', 'oops\n'), 'alerts.jsonl:1'],
  ])('and alerts once when %s', async (_name, harm, cause) => {
    const box = await watched({ a: { schedule: '0 * * * *' } }, { a: ['02T07:00'] });
    const env = harm(box);
    for (const time of ['02T09:00', '02T09:15']) {
      expect(await box.run(`freshness-watchdog --quiet --at 2026-03-${time}Z`, { env })).toMatchObject({
        code: 1,
        stdout: '',
        stderr: '',
      });
    }
    expect(mail(box)).toEqual([expect.stringMatching(new RegExp(`a is overdue[\\s\\S]*${cause ?? ''}`))]);
  });

  test('and what it could not record joins the ledger afterwards', async () => {
    const box = await watched({ a: { schedule: '0 * * * *' } }, { a: ['02T07:00'] });
    await box.run('freshness-watchdog --at 2026-03-02T09:00Z', { env: preload(NO_SQLITE)(box) });
    await tick(box, '02T09:15');
    expect(mail(box).slice(1)).toEqual([expect.stringMatching(/1 recovered\nthe record has recovered/)]);
    expect([box.ledger('alerts', { type: 'alert.raised' }).length, (await box.run('loopkeeper verify')).code]).toEqual([
      2, 0,
    ]);
  });
});
