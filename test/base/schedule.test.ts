import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseSchedule, slotsBetween } from '../../src/base/schedule.ts';

test.each([
  [
    'a fixed time in the gap runs straight after it',
    '30 1 * * *',
    'Europe/London',
    '2026-03-28T00:00Z',
    '2026-03-30T12:00Z',
    '03-28T01:30 03-29T01:00 03-30T00:30',
  ],
  [
    'a fixed time in the repeated hour runs once',
    '30 1 * * *',
    'Europe/London',
    '2026-10-25T00:00Z',
    '2026-10-26T12:00Z',
    '10-25T00:30 10-26T01:30',
  ],
  [
    'an hourly job runs in both repeated hours',
    '30 * * * *',
    'Europe/London',
    '2026-10-25T00:00Z',
    '2026-10-25T03:00Z',
    '10-25T00:30 10-25T01:30 10-25T02:30',
  ],
  [
    'a shift of half an hour',
    '0 * * * *',
    'Australia/Lord_Howe',
    '2026-10-03T14:00Z',
    '2026-10-03T17:00Z',
    '10-03T14:30 10-03T16:00 10-03T17:00',
  ],
  [
    'a day and a weekday are either',
    '0 0 2 * sun',
    'UTC',
    '2026-01-01T00:00Z',
    '2026-01-05T00:00Z',
    '01-02T00:00 01-04T00:00',
  ],
  [
    'unless one starts with a star',
    '0 0 */2 * mon',
    'UTC',
    '2026-01-01T00:00Z',
    '2026-01-31T00:00Z',
    '01-05T00:00 01-19T00:00',
  ],
  ['a nickname', '@daily', 'Asia/Kathmandu', '2026-01-01T00:00Z', '2026-01-02T00:00Z', '01-01T18:15'],
  ['@reboot has no slots', '@reboot', 'UTC', '2026-01-01T00:00Z', '2027-01-01T00:00Z', ''],
])('%s', (_name, expression, zone, from, to, expected) => {
  const slots = [...slotsBetween(parseSchedule(expression, zone), Date.parse(from), Date.parse(to))];
  expect(slots.map((at) => new Date(at).toISOString().slice(5, 16)).join(' ')).toBe(expected);
});

test('latest and next are neighbours, also while the clocks change', () => {
  const changes = {
    'America/Los_Angeles': ['2026-03-08T10:00Z', '2026-11-01T09:00Z'],
    'Australia/Lord_Howe': ['2026-04-04T15:00Z', '2026-10-03T15:30Z'],
  };
  const moments = Object.entries(changes).flatMap(([zone, times]) => times.map((time) => [zone, Date.parse(time)]));
  const expressions = fc.constantFrom('*/7 * * * *', '15 2 * * *', '45 1 * * *', '0 */2 * * *', '0 0 29 2 *');
  fc.assert(
    fc.property(
      fc.constantFrom(...moments),
      expressions,
      fc.integer({ min: -2e7, max: 2e7 }),
      ([zone, change], expression, shift) => {
        const schedule = parseSchedule(expression, zone);
        const at = change + shift;
        expect(schedule.latest(at)).toBeLessThanOrEqual(at);
        expect(schedule.next(at)).toBeGreaterThan(at);
        expect(schedule.next(schedule.latest(at))).toBe(schedule.next(at));
      },
    ),
    { seed: 1, numRuns: 300 },
  );
});
