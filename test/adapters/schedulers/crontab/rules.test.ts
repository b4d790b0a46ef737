import { execFileSync } from 'node:child_process';
import { parse as parseEnv } from 'dotenv';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { renderCrontabBlock } from '../../../../src/adapters/schedulers/crontab/block.ts';
import { dialectNamed } from '../../../../src/adapters/schedulers/crontab/dialect.ts';
import { scheduledJobs } from '../../../../src/adapters/schedulers/crontab/entries.ts';
import { readFields } from '../../../../src/adapters/schedulers/crontab/fields.ts';
import { siteOf } from '../../../../src/adapters/schedulers/crontab/record.ts';
import { withSecret } from '../../../../src/adapters/schedulers/crontab/secret-variables.ts';
import { crontabText, cronWord, parseCrontab, splitInput } from '../../../../src/adapters/schedulers/crontab/syntax.ts';
import { candidates, crossing, translate } from '../../../../src/adapters/schedulers/crontab/zones.ts';
import { DAY, HOUR, offsetAt } from '../../../../src/base/clock.ts';
import { isJobName } from '../../../../src/base/job-name.ts';
import { parseSchedule, slotsBetween } from '../../../../src/base/schedule.ts';
import { nameFor } from '../../../../src/features/schedulers/import/names.ts';
import { splitAsCron } from '../../../support/cron.ts';
import { features } from '../../../support/features.ts';

const seed = 20260302;
const NOW = Date.parse('2026-01-15T00:00Z');
const awkward = fc.string({ unit: fc.constantFrom(...'\\\\%%\'"` $#;&>=~*(é\tan'), maxLength: 12 });

test('any words come through either cron and the shell unchanged', () => {
  const property = fc.property(fc.array(awkward, { minLength: 1, maxLength: 20 }), fc.boolean(), (words, debian) => {
    const [line] = parseCrontab(`* * * * * printf '\\%s\\n' ${words.map(cronWord).join(' ')}\n`);
    const { command, input } = splitAsCron(line.command, debian);
    expect(input).toBe('');
    expect(execFileSync('/bin/sh', ['-c', command], { encoding: 'utf8' })).toBe(crontabText(words));
  });
  fc.assert(property, { seed });
});

test('a command is split at % as cron splits it', () => {
  const property = fc.property(awkward, fc.boolean(), (field, debian) => {
    expect(splitInput(field, debian ? 'halves-backslashes' : 'keeps-backslashes')).toEqual(splitAsCron(field, debian));
  });
  fc.assert(property, { seed, numRuns: 5000 });
});

test('a secret reads back exactly, and is refused only when it has every kind of quote', () => {
  const property = fc.property(awkward, (value) => {
    const text = withSecret('A=1', 'KEY', value);
    if (text) expect(parseEnv(`${text}Z='2'\n`)).toEqual({ A: '1', KEY: value, Z: '2' });
    else expect(value).toMatch(/^(?=.*')(?=.*`)(?=.*("|\\n))/);
  });
  fc.assert(property, { seed, numRuns: 3000 });
});

test('any command gets a valid name', () => {
  fc.assert(
    fc.property(fc.oneof(awkward, fc.string({ unit: 'binary' })), (command) => isJobName(nameFor(command))),
    { seed, numRuns: 2000 },
  );
});

test.each([
  ['cd ~/agent && claude -p --output-format json < prompts/digest.md', 'claude-digest'],
  ['claude -p "$(cat ~/prompts/triage.md)"', 'claude-triage'],
  ['/usr/bin/flock -w 5 /tmp/x.lock nice -n 10 /opt/backup.sh --all', 'backup'],
  ["flock -n /tmp/x -c 'A=1 python3 /srv/feed/main.py'", 'feed-main'],
  ['. ~/.profile; cd /srv/shop && timeout 5m ./run.sh', 'shop-run'],
  ['curl -fsS https://hc-ping.com/0a1b2c3d', 'curl-hc-ping-com'],
])('%s is called %s', (command, name) => expect(nameFor(command)).toBe(name));

const zone = fc.constantFrom(
  'UTC',
  'Europe/London',
  'Europe/Paris',
  'America/Los_Angeles',
  'America/New_York',
  'America/St_Johns',
  'America/Santiago',
  'Asia/Kolkata',
  'Asia/Kathmandu',
  'Australia/Lord_Howe',
  'Pacific/Chatham',
);
const schedule = fc
  .tuple(
    fc.oneof(fc.nat(59), fc.constantFrom('*/25', '15,45')),
    fc.oneof(fc.nat(3), fc.nat(23), fc.constantFrom('*', '1-3', '*/5')),
    fc.constantFrom('* * *', '* * 0', '* * sat,sun', '1-7 * 0'),
  )
  .map((fields) => fields.join(' '));

/** The days around each change of either zone's clocks, and some ordinary ones. */
function daysThatMatter(zones) {
  const days = Array.from({ length: 365 }, (_, i) => NOW + i * DAY);
  const changes = zones.flatMap((each) => days.filter((day) => offsetAt(day, each) !== offsetAt(day + DAY, each)));
  return [NOW + 3 * DAY, ...changes].map((day) => [day - 6 * HOUR, day + DAY + 6 * HOUR]);
}

const slots = (expression, where, spans) =>
  spans.flatMap((span) => [...slotsBetween(parseSchedule(expression, where), ...span)]);

test('cron fires a tick at every slot, in any two zones', () => {
  const property = fc.property(schedule, zone, zone, fc.boolean(), (expression, ours, crons, catchUp) => {
    const spans = daysThatMatter([ours, crons]);
    const ticks = new Set(slots(candidates(expression, crossing(ours, crons, NOW), catchUp), crons, spans));
    expect(slots(expression, ours, spans).filter((slot) => !ticks.has(slot))).toEqual([]);
  });
  const examples = [
    ['30 2 * * *', 'America/Los_Angeles', 'UTC', false],
    ['10 2 * * *', 'Australia/Lord_Howe', 'Asia/Kathmandu', false],
    ['30 1 * * *', 'UTC', 'Europe/London', false],
  ];
  fc.assert(property, { seed, examples });
});

test('a translated schedule fires at the same instants', () => {
  let translated = 0;
  const property = fc.property(schedule, zone, zone, (expression, from, to) => {
    const result = translate(expression, crossing(from, to, NOW));
    if (result === undefined) return;
    translated += 1;
    const spans = daysThatMatter([from, to]);
    expect(slots(result, to, spans)).toEqual(slots(expression, from, spans));
  });
  fc.assert(property, { seed, numRuns: 300 });
  expect(translated).toBeGreaterThan(40);
});

test('names of days and months, and steps, are spelt out', () => {
  expect(readFields('10-40/15 */12 1,2 Nov-dec fri-sun')).toEqual({
    minutes: [10, 25, 40],
    hours: [0, 12],
    days: [1, 2],
    months: [11, 12],
    weekdays: [0, 5, 6],
    eitherDay: true,
  });
});

// To write it again: npx vitest run --update test/adapters/crontab/rules.test.ts
test('crontab.example is current', async () => {
  const block = renderCrontabBlock(
    scheduledJobs({
      config: { jobs: { digest: { schedule: '0 7 * * *', command: 'claude -p' } } },
      agents: {},
      features,
    }),
    {
      site: siteOf({ home: '/home/me/.loopkeeper' }),
      tools: {
        node: '/usr/bin/node',
        launchers: '/usr/lib/node_modules/loopkeeper/bin',
        path: '/home/me/.local/bin:/usr/bin:/bin',
      },
      daemon: {
        zone: 'UTC',
        dialect: dialectNamed('debian'),
        shell: '/bin/sh',
        mailto: 'me',
        randomDelay: '0',
        userHome: '/home/me',
      },
      zones: crossing('UTC', 'UTC', NOW),
      above: {},
      imported: [],
    },
  );
  const heading = [
    '# What "loopkeeper crontab" prints for a workspace with one job, digest, and the built-in loops.',
    '# The paths are examples: "loopkeeper crontab --install" writes these lines with yours.',
  ];
  await expect(crontabText([...heading, '', ...block])).toMatchFileSnapshot('../../../../crontab.example');
});
