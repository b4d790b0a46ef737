// The verdict on our own jobs, through the built commands.
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { readInstallation, recordInstallation } from '../../../src/adapters/schedulers/crontab/record.ts';
import { renameInRecords } from '../../../src/adapters/schedulers/crontab/rename.ts';
import { HOUR } from '../../../src/base/clock.ts';
import { alertId } from '../../../src/core/alerts/state.ts';
import { indexedActivity, scannedActivity } from '../../../src/core/health/activity.ts';
import { runLedger } from '../../../src/core/runs/ledger.ts';
import { at, mail, tick, watched } from '../../support/watching.ts';

const HOURLY = { schedule: '0 * * * *' };
const MARKS = {
  '+': {},
  x: { status: 'error', error: 'no key' },
  c: { status: 'cancelled' },
  i: { idle: true },
  $: { status: 'error', cause: 'budget' },
};

/** Runs an hour apart, of which the last is at 02T12:00. */
const runs = (marks) =>
  [...marks].map((mark, i) => ({ at: at('02T12:00') - (marks.length - 1 - i) * HOUR, ...MARKS[mark] }));

const byName = ({ json }) => Object.fromEntries(json.jobs.map((job) => [job.job, job]));
const command = (box, line, time) => box.run(`loopkeeper ${line} --at 2026-03-${time}Z`);

test('runs that come to nothing are trouble, in a row or too often; one outage that is over is not', async () => {
  const cases = {
    'xx+xx+xx+xx': 'trouble',
    'x+x+x+x+x+': 'trouble',
    'xxxx+xxxx+': 'trouble',
    '+ccc': 'trouble',
    '+cxc': 'trouble',
    c: 'unknown',
    '+c': 'well',
    '++++++++xx': 'well',
    '+xxxxxxxx+': 'well',
    'x++x+++x++': 'well',
    'xx+xx+xx+++++': 'well',
  };
  const each = (value) => Object.fromEntries(Object.keys(cases).map((marks, i) => [`j${i}`, value(marks)]));
  const { json } = await tick(
    await watched(
      each(() => HOURLY),
      each(runs),
    ),
    '02T12:05',
  );
  expect(json.jobs.map(({ health }) => health)).toEqual(Object.values(cases));
  expect(json.failing[0].message).toBe('j0 is failing: 7 of its last 10 runs failed, with: no key');
  expect([json.unknown, json.alerts.sent]).toMatchObject([[{ job: 'j5' }], 6]);
});

test('a job that is not in the config, and has stopped, is still overdue once the watchdog has seen it', async () => {
  const box = await watched({}, { a: runs('++++').map((run) => ({ ...run, adHoc: true })) });
  expect([(await tick(box, '02T12:05')).code, (await tick(box, '02T16:00')).json.overdue]).toMatchObject([
    0,
    [{ job: 'a' }],
  ]);
});

test('a failure is reported at once when the next try is days away', async () => {
  const box = await watched({ a: { schedule: '0 9-12 * * 1' } }, { a: runs('+++x') });
  expect((await tick(box, '02T12:05')).json.failing).toMatchObject([{ job: 'a' }]);
});

test('a pause hides no trouble, and wipes no acknowledgement', async () => {
  const box = await watched(
    { failing: HOURLY, late: HOURLY, fine: HOURLY },
    { failing: runs('xxx'), late: ['02T07:00'], fine: runs('+') },
  );
  await tick(box, '02T12:05');
  await command(box, 'alerts ack all', '02T12:06');
  pause(box, '02T12:10');
  await box.run('schedule-gate late --claim --at 2026-03-02T13:00Z');
  const standing = { health: 'trouble', off: 'paused', acknowledged: true };
  expect(byName(await tick(box, '02T18:15'))).toMatchObject({
    failing: { ...standing, problems: ['failing'] },
    late: { ...standing, problems: ['overdue'] },
    fine: { health: 'well', off: 'paused' },
  });
  expect((await command(box, 'status', '02T18:16')).stdout).toMatch(/2 in trouble[\s\S]*FAILING paused acked/);
  box.remove('.auto-disabled');
  await tick(box, '02T18:30');
  await box.seed('failing', [{ at: at('02T19:00'), ...MARKS.x }]);
  await box.seed('fine', [{ at: at('02T19:00') }]);
  const after = byName(await tick(box, '02T19:30'));
  expect([after.failing.acknowledged, after.late.acknowledged, after.fine.health]).toEqual([true, true, 'well']);
  expect(mail(box)).toHaveLength(1);
});

function pause(box, time) {
  box.write('.auto-disabled', '');
  fs.utimesSync(box.at('.auto-disabled'), at(time) / 1000, at(time) / 1000);
}

test('a refusal is over when a limit has made room, and not when the next day has', async () => {
  const jobs = { a: { ...HOURLY, maxRunUsd: 0.5 }, nightly: { schedule: '0 1 * * *', maxRunUsd: 0.5 } };
  const box = await watched(jobs, { a: [{ at: at('02T00:00'), billing: 'api', realUsd: 1 }], nightly: ['01T01:00'] });
  async function setBudget(usd, time) {
    await box.run(`loopkeeper config set budget.dailyUsd ${usd}`);
    fs.utimesSync(box.at('loopkeeper.yaml'), at(time) / 1000, at(time) / 1000);
  }
  const statusAt = async (time) => byName(await command(box, 'status --json', time));
  await setBudget(1, '02T00:30');
  for (const job of ['a', 'nightly']) await box.run(`schedule-gate ${job} --claim --at 2026-03-02T01:00Z`);
  expect((await statusAt('03T00:05')).nightly.reason).toMatch(
    /^nightly has not run since .* at 2026-03-02 01:00, saying: \$1/,
  );

  await setBudget(1.2, '02T05:10');
  expect((await statusAt('02T05:15')).a).toMatchObject({
    reason: expect.stringContaining('a is blocked by the budget: $1.00 of $1.20'),
    nextRunAt: '2026-03-03T00:00:00.000Z',
  });

  expect((await statusAt('03T00:05')).nightly.problems).toEqual(['budget']);

  await setBudget(10, '02T05:20');
  const well = { health: 'well', blockedByBudget: false };
  expect((await statusAt('02T05:30')).a).toMatchObject({ ...well, nextRunAt: '2026-03-02T06:00:00.000Z' });
  expect(byName(await tick(box, '02T05:30')).a).toMatchObject(well);
  expect((await statusAt('03T00:05')).nightly).toMatchObject(well);
  expect((await statusAt('02T09:30')).a.reason).toMatch(/^a is overdue: it was due at 2026-03-02 06:00/);

  // The money has gone again, and that is a refusal of its own.
  await box.seed('other', [{ at: at('02T09:40'), billing: 'api', realUsd: 9 }]);
  await box.run('schedule-gate a --claim --at 2026-03-02T10:00Z');
  await setBudget(20, '02T10:10');
  expect((await statusAt('02T10:30')).a).toMatchObject(well);
  expect(box.ledger('runs', { type: 'run.skipped', job: 'a' }).map(({ moneyLimits }) => moneyLimits)).toEqual([
    { dailyUsd: 1, maxRunUsd: 0.5 },
    { dailyUsd: 10, maxRunUsd: 0.5 },
  ]);
});

test('a job that the budget refuses is in trouble at once, and an outage after two days', async () => {
  const box = await watched({ a: { ...HOURLY, maxRunUsd: 5 } }, { a: ['02T00:00'] }, { budget: { dailyUsd: 1 } });
  const refuse = (time) => box.run(`schedule-gate a --claim --at 2026-03-${time}Z`);
  await refuse('02T01:00');
  const first = await box.run('freshness-watchdog --at 2026-03-02T01:15Z');
  expect([first.code, first.stdout]).toEqual([
    0,
    expect.stringMatching(/^a is blocked by the budget.*\n1 job, 1 in trouble/),
  ]);
  for (const day of ['03', '04']) await refuse(`${day}T00:00`);
  expect(await tick(box, '04T02:00')).toMatchObject({ code: 1 });
  expect(byName(await command(box, 'status --json', '04T02:00')).a).toMatchObject({
    health: 'trouble',
    problems: ['blocked'],
    blockedByBudget: true,
  });
});

test('a job that waits is as well as the one before it, and is an alert only if that one raises none', async () => {
  const after = (other) => ({ schedule: '0 8 * * *', after: other });
  const box = await watched(
    {
      ...{ weekly: { schedule: '0 7 * * 0' }, broken: { schedule: '0 7 * * *' }, off: { enabled: false } },
      ...{ a: after('weekly'), b: after('broken'), c: after('off') },
    },
    {
      weekly: ['01T07:00'],
      broken: [{ at: at('02T07:00'), ...MARKS.x }],
      a: ['01T08:00'],
      b: ['01T08:00'],
      c: ['01T08:00'],
    },
  );
  const found = await tick(box, '02T09:00');
  expect(byName(found)).toMatchObject({ a: { health: 'well' }, b: { health: 'trouble' }, c: { health: 'trouble' } });
  expect(found.json.blocked).toMatchObject([{ job: 'c' }]);
});

test('the overview does not say that nothing is wrong above trouble that was acknowledged, or in a pause', async () => {
  const box = await watched({ a: HOURLY }, { a: runs('xxx') });
  const overview = async (time) => (await command(box, 'report --html', time)).stdout;
  await tick(box, '02T12:05');
  await command(box, 'alerts ack a', '02T12:06');
  expect(await overview('02T12:07')).toMatch(/1 job is in trouble.*failing.*acknowledged/s);
  await box.seed('a', [{ at: at('02T12:08') }]);
  pause(box, '02T12:09');
  expect(await overview('02T12:10')).not.toContain('none in trouble');
});

test('a job that was installed and never ran is not well, though cron has not run the watchdog either', async () => {
  const box = await watched({ a: { ...HOURLY, command: 'true' } });
  box.write('table', '');
  await box.run('loopkeeper crontab --install --file table');
  const later = new Date(Date.now() + 2 * HOUR).toISOString();
  expect(byName(await box.run(`loopkeeper status --json --at ${later}`)).a.problems).toEqual(['never-ran']);
});

test('a renamed job has not vanished, and keeps its verdict', async () => {
  const box = await watched({ a: HOURLY }, { a: runs('xxx') });
  await tick(box, '02T12:05');
  await box.run('loopkeeper config set jobs.a b --rename');
  expect((await tick(box, '02T12:20')).json).toMatchObject({ vanished: [], failing: [{ job: 'b' }] });
});

const problems = async (box, time) =>
  Object.fromEntries(
    (await command(box, 'status --json', time)).json.jobs.map(({ job, problems }) => [job, problems.join()]),
  );

async function record(box, time, line) {
  const store = await box.store();
  store.append(runLedger, { ts: new Date(at(time)).toISOString(), ...line });
}
const skipped = (job, skip) => ({ type: 'run.skipped', job, skip, reason: `${skip}.` });

test('idle runs neither end nor thin out failures, unless those were one outage or are long past', async () => {
  const rest = 'i'.repeat(25);
  const cases = {
    [`+x${rest}x${rest}x${rest}`]: 'failing',
    [`x${rest}+x${rest}+x${rest}+x${rest}`]: 'failing',
    '+$ii$ii': 'capped',
    [`x${rest}x${rest}x+ii`]: '',
    '+xii': '',
    '+xxxxii': '',
    [`+xixix${rest.repeat(7)}`]: 'idle',
  };
  const each = (value) => Object.fromEntries(Object.keys(cases).map((marks, i) => [`j${i}`, value(marks)]));
  const box = await watched(
    each(() => HOURLY),
    each(runs),
  );
  expect(await problems(box, '02T12:05')).toMatchObject(each((marks) => cases[marks]));
  const store = await box.store();
  const [indexed, scanned] = [indexedActivity, scannedActivity].map((read) =>
    read(store)
      .of('j1')
      .tries()
      .map(({ status, thenIdle = false }) => [status, thenIdle]),
  );
  expect(scanned).toEqual(indexed);
});

test('a refusal by the budget stands until the job starts, whatever it is skipped for next', async () => {
  const box = await watched(
    { a: { ...HOURLY, maxRunUsd: 5, hours: '00:00-02:00' } },
    { a: ['02T00:00'] },
    { budget: { dailyUsd: 1 } },
  );
  for (const time of ['01:00', '02:00']) await box.run(`schedule-gate a --claim --at 2026-03-02T${time}Z`);
  expect(box.ledger('runs', { type: 'run.skipped' })).toMatchObject([{ skip: 'budget' }, { skip: 'hours' }]);
  expect(byName(await tick(box, '02T02:15')).a).toMatchObject({ problems: ['budget'], blockedByBudget: true });
  await record(box, '02T02:20', { type: 'run.claimed', job: 'a', run: 'r' });
  expect((await problems(box, '02T02:25')).a).toBe('');
});

test('pauses excuse their own slots, and no outage that began before and was never alerted', async () => {
  const box = await watched(
    { late: HOURLY, fine: HOURLY, held: HOURLY },
    { late: ['02T07:00'], fine: ['02T12:00'], held: ['02T11:00'] },
  );
  await record(box, '02T12:00', skipped('held', 'running'));
  await record(box, '02T12:20', { type: 'pause.set' });
  pause(box, '02T12:20');
  for (const job of ['late', 'fine', 'held']) await record(box, '02T13:00', skipped(job, 'paused'));
  const expected = { late: 'overdue', fine: '', held: '' };
  expect(await problems(box, '02T14:30')).toMatchObject(expected);
  box.remove('.auto-disabled');
  await record(box, '02T15:20', { type: 'pause.lifted' });
  await record(box, '02T15:30', { type: 'pause.lifted', since: '2026-03-02T15:25:00Z' });
  expect(await problems(box, '02T15:40')).toMatchObject(expected);
  expect((await problems(box, '02T16:15')).fine).toBe('overdue');
});

test('a job that never ran stays so when another is installed, and when it is renamed', async () => {
  const job = { ...HOURLY, command: 'true' };
  const box = await watched({ a: job, b: job });
  const rest = { imported: [], node: 'n', launchers: 'l', path: '/bin' };
  const old = { since: at('02T00:30'), jobs: ['a'], ...rest };
  box.write('state/installed-cron.json', JSON.stringify(old));
  const store = await box.store();
  recordInstallation({ ...store, now: () => at('02T12:01') }, 'cron', { ...rest, jobs: ['a', 'b'] });
  expect(await problems(box, '02T12:05')).toMatchObject({ a: 'never-ran', b: '' });
  renameInRecords(store, 'a', 'c');
  expect(readInstallation(store, 'cron').since).toEqual({ c: old.since, b: at('02T12:01') });
});

test('a rename keeps since when a job was expected, its alert and its acknowledgement', async () => {
  const box = await watched({ a: HOURLY });
  for (const time of ['02T10:30', '02T12:05']) await tick(box, time);
  await command(box, 'alerts ack a', '02T12:06');
  await box.run('loopkeeper config set jobs.a b --rename');
  expect(byName(await tick(box, '02T12:20')).b).toMatchObject({ problems: ['never-ran'], acknowledged: true });
  const id = alertId({ kind: 'never-ran', subject: 'b' });
  expect((await box.run(`loopkeeper alerts show ${id}`)).stdout).toContain('has never run');
  expect(mail(box)).toHaveLength(1);
});

test('a schedule that never falls within the hours is blocked, and one that seldom does is not', async () => {
  const job = (schedule) => ({ schedule, hours: '09:00-17:00' });
  const box = await watched({ never: job('0 3 * * *'), seldom: job('0 3,10 20 * *') });
  expect(byName(await tick(box, '02T12:00'))).toMatchObject({
    never: { problems: ['blocked'] },
    seldom: { health: 'well' },
  });
  expect((await problems(box, '20T11:00')).seldom).toBe('never-ran');
});
