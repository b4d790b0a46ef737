import { describe, expect, test } from 'vitest';
import { bootId, fromPs, identify } from '../../../src/base/processes/processes.ts';
import { askGate, claimLaunch } from '../../../src/core/jobs/gate.ts';
import { runLedger } from '../../../src/core/runs/ledger.ts';
import { sandbox } from '../../support/sandbox.ts';

/** Claims a launch at each time in turn, and gives the answers. */
async function claims(config, ...times) {
  let now = 0;
  const box = sandbox({ 'loopkeeper.yaml': config });
  const store = await box.store({ now: () => now });
  const answers = times.map((time) => {
    now = Date.parse(time);
    return claimLaunch(store, 'a').objection?.skip ?? 'launch';
  });
  return Object.assign(answers.join(' '), { box });
}

test('a launch is exit 0 and JSON; a skip is exit 1, nothing on stdout and the reason on stderr', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'jobs: { a: { timeoutSeconds: 300, hours: 5-22 } }' });
  const open = await box.run('schedule-gate a --at 2026-03-02T07:00:00Z');
  expect(open.json).toMatchObject({ job: 'a', launch: true, limits: { timeoutSeconds: 300, maxOutputTokens: null } });
  const reason = '23:00 is outside its hours, 05:00-22:00 local time.';
  expect(await box.run('schedule-gate a --at 2026-03-02T23:00:00Z')).toMatchObject({
    code: 1,
    stdout: '',
    stderr: `a skipped: ${reason}\n`,
  });
  expect((await box.run('schedule-gate a --json --at 2026-03-02T23:00Z')).json).toMatchObject({
    launch: false,
    reason,
  });
  expect(box.ledger('runs')).toEqual([]);
});

test.each([
  [
    'hours include their start and not their end',
    'jobs: { a: { hours: "05:00-22:00" } }\ntimezone: UTC',
    ['04:59:59', '05:00:00', '21:59:59', '22:00:00'],
    'hours launch launch hours',
  ],
  [
    'hours may cross midnight',
    'jobs: { a: { hours: "22:30-06:00" } }\ntimezone: UTC',
    ['05:59:00', '06:00:00', '22:29:00', '22:30:00'],
    'launch hours hours launch',
  ],
  [
    'a tick a few seconds early counts',
    'jobs: { a: { intervalMinutes: 90 } }',
    ['07:00:04', '08:29:00', '08:30:00'],
    'launch interval launch',
  ],
  [
    'a clock stepped back opens no second start',
    'jobs: { a: { intervalMinutes: 90 } }',
    ['07:00:04', '07:00:00'],
    'launch interval',
  ],
  [
    'skips do not count as runs',
    'jobs: { a: { maxDailyRuns: 2, intervalMinutes: 60 } }\ntimezone: UTC',
    ['07:00:00', '07:01:00', '08:00:00', '09:00:00'],
    'launch interval launch daily-runs',
  ],
  [
    'a claim is charged its hold',
    'budget: { dailyUsd: 0.3 }\njobs: { a: { maxRunUsd: 0.1 } }\ntimezone: UTC',
    ['07:00:00', '07:01:00', '07:02:00', '07:03:00'],
    'launch launch launch budget',
  ],
  ['a disabled job never starts', 'jobs: { a: { enabled: no } }', ['07:00:00'], 'disabled'],
])('%s', async (_name, config, times, expected) => {
  expect(String(await claims(config, ...times.map((time) => `2026-03-02T${time}Z`)))).toBe(expected);
});

test.each([
  ['the 23-hour day', 'America/Los_Angeles', ['2026-03-08T08:00Z', '2026-03-09T06:59Z', '2026-03-09T07:00Z']],
  ['the 25-hour day', 'America/Los_Angeles', ['2026-11-01T07:00Z', '2026-11-02T07:59Z', '2026-11-02T08:00Z']],
  ['a day with no midnight', 'America/Santiago', ['2026-09-06T04:00Z', '2026-09-07T02:59Z', '2026-09-07T03:00Z']],
])('the daily count spans %s exactly', async (_name, zone, times) => {
  expect(String(await claims(`timezone: ${zone}\njobs: { a: { maxDailyRuns: 1 } }`, ...times))).toBe(
    'launch daily-runs launch',
  );
});

test('hours follow the wall clock across a change', async () => {
  const config = 'timezone: Europe/London\njobs: { a: { hours: 5-22 } }';
  expect(String(await claims(config, '2026-03-28T04:30Z', '2026-03-29T04:30Z'))).toBe('hours launch');
});

test('a skip is recorded when its reason changes, not on every tick', async () => {
  const times = ['07:00', '07:01', '07:02', '08:00', '08:01', '09:00', '09:01'].map((time) => `2026-03-02T${time}Z`);
  const { box } = await claims('timezone: UTC\njobs: { a: { intervalMinutes: 60, maxDailyRuns: 2 } }', ...times);
  expect(box.ledger('runs').map(({ skip }) => skip ?? 'claim')).toEqual([
    'claim',
    'interval',
    'claim',
    'interval',
    'daily-runs',
  ]);
});

describe('an open run is judged by its process, not by its age', () => {
  const me = identify(process.pid);
  test.each([
    ['alive after a month', { boot: bootId(), wrapper: me }, 'running'],
    ['its pid now belongs to another', { boot: bootId(), wrapper: { ...me, start: '1' } }, undefined],
    ['the machine restarted', { boot: 'an earlier boot', wrapper: me }, undefined],
  ])('%s', async (_name, owner, skip) => {
    const box = sandbox();
    const then = await box.store({ now: () => Date.now() - 30 * 86_400_000 });
    then.append(runLedger, {
      type: 'run.started',
      job: 'a',
      run: 'r',
      limits: {},
      billing: 'api',
      heldUsd: 0.5,
      ...owner,
    });
    expect(askGate(await box.store(), 'a').objection?.skip).toBe(skip);
    expect(box.finished('a')).toMatchObject(skip ? [] : [{ status: 'orphaned', realUsd: 0.5, cost: 'held' }]);
  });
});

test('ps, which stands in for /proc on macOS, tells the same process apart', () => {
  const [found] = fromPs('-p', String(process.pid));
  expect(found).toMatchObject({
    pid: process.pid,
    parent: process.ppid,
    zombie: false,
    start: expect.stringMatching(/\d\d:\d\d:\d\d \d{4}$/),
  });
});

test('runs made while the clock was a year ahead do not hold back a job that runs after another', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'jobs: { fetch: {}, digest: { after: fetch } }' });
  const ahead = Date.now() + 365 * 86_400_000;
  await box.seed('fetch', [{ at: ahead }, { at: Date.now() - 5000 }]);
  await box.seed('digest', [{ at: ahead + 60_000 }]);
  expect((await box.run('schedule-gate digest')).code).toBe(0);
});
