import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { renderCrontabBlock } from '../../../../src/adapters/schedulers/crontab/block.ts';
import {
  dialectNamed,
  localDaemon,
  localDialect,
  systemZone,
} from '../../../../src/adapters/schedulers/crontab/dialect.ts';
import { portable } from '../../../../src/adapters/schedulers/crontab/fields.ts';
import { cronWord } from '../../../../src/adapters/schedulers/crontab/syntax.ts';
import { crossing } from '../../../../src/adapters/schedulers/crontab/zones.ts';
import { DAY } from '../../../../src/base/clock.ts';
import { parseSchedule, slotsBetween } from '../../../../src/base/schedule.ts';
import { readScalar } from '../../../../src/config/read-value.ts';
import { schedule as scheduleType } from '../../../../src/config/values.ts';
import { timingObjection } from '../../../../src/features/schedulers/import/timing.ts';
import { cronbox } from '../../../support/cron.ts';

const IMPORT = 'loopkeeper import crontab --yes --json';
const NOW = Date.parse('2027-01-01T00:00Z');
const MARKS = { busybox: 'BusyBox v1.35.0', dcron: 'cron.update', cronie: 'cronie 1.7.2', debian: '' };

/** A sandbox whose crontab(1) has that cron's mark in it. */
function under(cron, table, files = {}) {
  const box = cronbox(files, table);
  box.append('bin/crontab', `# ${MARKS[cron]}\n`);
  return box;
}

test('BusyBox is known by its link too, as on Alpine', () => {
  const box = cronbox();
  fs.renameSync(box.at('bin/crontab'), box.at('bin/bbsuid'));
  fs.symlinkSync('bbsuid', box.at('bin/crontab'));
  expect(localDialect(box.env).name).toBe('busybox');
});

test.each(
  Object.entries({
    debian: [
      ['0 3 * * * -n touch a', 'mail only after a failure'],
      ['0 3 * * * -q -s touch a', "out of cron's log"],
      ['-0 3 * * * touch a', "out of cron's log"],
      ['0~30 3 * * * touch a', 'picks the minute at random'],
      ['~ ~ * * * touch a', 'picks the minute at random'],
      ['*/90 * * * * touch a', 'the minute is only ever 0'],
      ['0 22-2 * * * touch a', 'runs backwards'],
      ['5/10 * * * * touch a', 'Write 5-59/10'],
      ['0 0 L * * touch a', 'not a day of the month that all crons take'],
      ['0 0 30 2 * touch a', 'no date that exists'],
      ['@every_minute touch a', 'some crons only'],
      ['@300 touch a', 'some crons only'],
      ['@daily @AppleNotOnBattery touch a', 'battery'],
      ['@daily ID=a touch a', 'dcron'],
    ],
    busybox: [
      ['0 0 * * 7 touch a', 'every day'],
      ['0 0 */2 * * touch a', 'from 0'],
      ['0 0 1 * 0-6 touch a', 'for *'],
      ['0 0 1 * */2 touch a', 'combines'],
      ['0 0 * * * curl x/#top', 'cuts its command'],
      ['0 0 * * * touch a \\', 'joins'],
      ['0 0 * * * touch b', 'joins'],
    ],
    dcron: [
      ['0 0 1,2 * mon touch a', 'nth such weekday'],
      ['0 0 * * * AFTER=a touch b', 'orders or spaces runs'],
      ['@daily touch a', 'since the last run'],
    ],
  }),
)('what only %s would do is left, with its reason', async (cron, cases) => {
  const table = cases.map(([line]) => `${line}\n`).join('');
  const box = under(cron, `${table}0 1 * * * date # a comment\n`);
  const { json } = await box.run(IMPORT);
  expect(json.skipped.map(({ why }) => why)).toEqual(cases.map(([, why]) => expect.stringContaining(why)));
  expect(box.tab().startsWith(table)).toBe(true);
  expect(Object.keys(box.jobs())).toEqual(['date']);
});

test.each(['-0 3 * * * use', '~ 3 * * * use', '&nice(5) 0 3 * * * use'])(
  '%s keeps the secret above it',
  async (line) => {
    const box = cronbox({}, `API_KEY=abc\n@daily date\n${line}\n`);
    await box.run(IMPORT);
    expect(box.tab()).toMatch(/^API_KEY=abc$/m);
    expect(box.jobs().date.secrets).toEqual(['API_KEY']);
  },
);

test('a variable whose name is in quotes reaches the job', async () => {
  const box = cronbox({}, '"SITE" = a\n@daily date\n');
  await box.run(IMPORT);
  expect(box.jobs().date.env).toEqual({ SITE: 'a' });
});

test.each(['busybox', 'dcron'])('on %s a % is text, and a variable does nothing', async (cron) => {
  const box = under(cron, 'SITE=a\n0 4 * * * echo "100%[$SITE]" > out\n');
  const { json } = await box.run(IMPORT);
  await box.run(`loop-run ${json.jobs[0].name}`);
  expect(box.read('../out')).toBe('100%[]\n');
  expect(json.jobs[0].notes.join()).toContain('never gave it SITE');
  // The daemon may have a SITE of its own to give.
  expect(box.tab()).not.toContain('unset');
});

test('on BusyBox a line that had no mail gets none, and the lines below keep theirs', async () => {
  const box = under('busybox', '0 4 * * * date\nMAILTO=ops\n');
  await box.run(IMPORT);
  expect(box.tab()).toMatch(/^MAILTO=\n0 4 .* date .*\nMAILTO=ops$/m);
});

test.each([
  ['cronie', 'MAILFROM=a@example.com'],
  ['busybox', 'PATH=/opt/bin'],
])('on %s a line above %s is left, since the block would come under it', async (cron, variable) => {
  const box = under(cron, `0 1 * * * date\n${variable}\n0 2 * * * uptime\n`);
  const { json } = await box.run(IMPORT);
  expect(json.skipped).toEqual([{ line: 1, why: expect.stringContaining(variable.split('=')[0]) }]);
  expect(Object.keys(box.jobs())).toEqual(['uptime']);
});

describe('RANDOM_DELAY', () => {
  test('does not reach the block, and holds again below it', async () => {
    const box = under('cronie', 'RANDOM_DELAY=30\n');
    await box.run('loopkeeper crontab --install');
    box.setTab(`${box.tab()}@daily mine\n`);
    const delays = box.entries().map(({ env }) => env.RANDOM_DELAY);
    expect(delays).toEqual([...delays.slice(1).fill('0'), '30']);
    expect(delays.length).toBeGreaterThan(2);
    expect((await box.run('loopkeeper crontab --install --json')).json.changed).toBe(false);
  });

  test('keeps a line that cronie delays from being taken, unless it is wrapped in place', async () => {
    const table = '@daily date\nRANDOM_DELAY=30\n@daily uptime\n';
    const box = under('cronie', table, { cron: table });
    expect((await box.run(`${IMPORT} --dry-run`)).json.skipped).toEqual([
      { line: 3, why: expect.stringContaining('up to 30 minutes late') },
    ]);
    await box.run(`${IMPORT} cron --in-place`);
    expect(box.line('.cjs uptime', box.read('cron')).env.RANDOM_DELAY).toBe('30');
  });
});

describe('the days of a line', () => {
  /** One field as BusyBox fills it, and on purpose not by the product's own reader. */
  function fill(field, size, offset, names = '') {
    const read = (word) => (/\d/.test(word) ? Number(word) + offset : names.indexOf(word) / 3);
    const set = new Set();
    for (const item of field.split(',')) {
      const [span, step = 1] = item.split('/');
      const [from, to = from] = span === '*' ? [0, size - 1] : span.split('-').map(read);
      for (let i = 0; i < 1024; i += 1) {
        if (i % step === 0) set.add((from + i) % size);
        if ((from + i) % size === to) break;
      }
    }
    return set;
  }

  const DATES = Array.from({ length: 365 }, (_, i) => new Date(NOW + i * DAY));

  function onBusybox(schedule) {
    const [, , day, month, weekday] = schedule.split(' ');
    const [days, weekdays] = [fill(day, 32, 0), fill(weekday, 7, 0, 'sunmontuewedthufrisat')];
    const months = fill(month, 12, -1, 'janfebmaraprmayjunjulaugsepoctnovdec');
    if (days.size < 32 !== weekdays.size < 7) (days.size < 32 ? weekdays : days).clear();
    const fires = (at) => months.has(at.getUTCMonth()) && (days.has(at.getUTCDate()) || weekdays.has(at.getUTCDay()));
    return DATES.filter(fires).map(Number);
  }

  const asMeant = (schedule) => [...slotsBetween(parseSchedule(schedule, 'UTC'), NOW - 1, NOW + 365 * DAY - 1)];

  const SCHEDULES = ['*', '*/1', '*/2', '1-31', '1-7', '13', '5,*/10', '*,5', '2-30/2']
    .flatMap((day) =>
      ['*', '*/2', '7', '0', '1-7', '5-7', '0-6', '1,7', 'fri-sun', 'mon-fri', '1-7/2', '*/7'].map(
        (weekday, i) => `0 0 ${day} ${['*', '*/2', 'mar-may'][i % 3]} ${weekday}`,
      ),
    )
    .filter((schedule) => readScalar(scheduleType, schedule).value);

  test('in the block are the same on BusyBox and on Debian, or include them for --if-due to pick', () => {
    expect(SCHEDULES.length).toBeGreaterThan(90);
    for (const schedule of SCHEDULES) {
      const [{ text, isWider }, meant] = [portable(schedule, dialectNamed('debian')), asMeant(schedule)];
      for (const fired of [onBusybox(text), asMeant(text)])
        expect(isWider ? fired.filter((at) => meant.includes(at)) : fired, `${schedule} as ${text}`).toEqual(meant);
    }
  });

  test('that is imported from BusyBox are those on which it fired', () => {
    const taken = SCHEDULES.filter((schedule) => !timingObjection(schedule, dialectNamed('busybox')));
    expect(taken.length).toBeGreaterThan(30);
    for (const schedule of taken) expect(asMeant(schedule), schedule).toEqual(onBusybox(schedule));
  });

  function lineFor(schedule, cron, zone = 'UTC') {
    const block = renderCrontabBlock([{ job: 'a', schedule, settings: {} }], {
      site: { id: '00000000', home: '/w' },
      tools: { node: '/node', launchers: '/bin', path: '/bin' },
      daemon: { ...localDaemon({}), zone, dialect: dialectNamed(cron) },
      zones: crossing(zone, zone, NOW),
      above: {},
      imported: [],
    });
    return block.join('\n').replace(/.*\n([^\n]*) cd .* (--if-due|--scheduled).*/s, '$1 $2');
  }

  test.each([
    ['0 7 * * mon-fri', 'debian', 'UTC', '0 7 * * mon-fri --scheduled'],
    ['0 7 1-7 * */7', 'debian', 'UTC', '0 7 * * 0 --if-due'],
    ['0 7 1 * mon', 'dcron', 'UTC', '0 7 * * * --if-due'],
    ['@daily', 'dcron', 'UTC', '0 0 * * * --scheduled'],
    ['30 2 * * *', 'debian', 'Europe/Paris', '30 2 * * * --scheduled'],
    ['30 2 * * *', 'busybox', 'Europe/Paris', '0,30 * * * * --if-due'],
    ['30 4 * * *', 'busybox', 'Europe/Paris', '30 4 * * * --scheduled'],
  ])('%s on %s in %s is %s', (schedule, cron, zone, line) => expect(lineFor(schedule, cron, zone)).toBe(line));

  test.each([
    ['debian', 'ok'],
    ['busybox', 'problem'],
  ])('with a 7 from an earlier release are, on %s, %s', async (cron, status) => {
    const config = `timezone: ${systemZone()}\njobs:\n  a: { schedule: 0 12 * * 7, command: date }\n`;
    const box = under(cron, '', { 'loopkeeper.yaml': config });
    await box.run('loopkeeper crontab --install');
    expect(box.line('.cjs a ').schedule).toBe('0 12 * * 0');
    box.setTab(box.tab().replace('0 12 * * 0', '0 12 * * 7'));
    const { findings } = (await box.run('loopkeeper doctor --json')).json;
    expect(findings.find(({ check }) => check === 'schedule').status).toBe(status);
  });
});

test('any word comes through a cron that gives % no meaning', () => {
  const word = fc.string({ unit: fc.constantFrom(...'\\\\%%\'" $~a'), maxLength: 10 });
  const property = fc.property(fc.array(word, { minLength: 1, maxLength: 20 }), (words) => {
    const printed = execFileSync('/bin/sh', ['-c', `printf '%s|' ${words.map(cronWord).join(' ')}`]);
    expect(String(printed)).toBe(`${words.join('|')}|`);
  });
  fc.assert(property, { seed: 1 });
});
