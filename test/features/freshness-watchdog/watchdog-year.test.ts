// A year of cron and of watchdog ticks. Cron is modelled here from its manual and with Intl, sharing no code with ours.
import { expect, test } from 'vitest';
import { parseSchedule } from '../../../src/base/schedule.ts';
import { verdictOf } from '../../../src/core/health/health.ts';

const MINUTE = 60_000;
const TICK = 15 * MINUTE;
const GRACE = 10 * MINUTE;
const DAY = 1440 * MINUTE;
const START = Date.parse('2026-01-01T00:00:00Z');

/** `daily` is a minute of the day; the others fire at `minute` past every hour. */
const JOBS = [
  { schedule: '0 * * * *', minute: 0 },
  { schedule: '30 * * * *', minute: 30, settings: { hours: { from: 300, to: 1320 } } },
  { schedule: '15 * * * *', minute: 15, settings: { maxDailyRuns: 10, intervalMinutes: 120 } },
  { schedule: '0 7 * * *', daily: 420 },
  { schedule: '30 1 * * *', daily: 90 },
  { schedule: '15 2 * * *', daily: 135 },
  { schedule: '0 0 * * *', daily: 0 },
];

function wallClocks(zone) {
  const format = new Intl.DateTimeFormat('sv', { timeZone: zone, dateStyle: 'short', timeStyle: 'short' });
  return Array.from({ length: (365 * DAY) / TICK }, (_, i) => {
    const [date, time] = format.format(START + i * TICK).split(' ');
    return { now: START + i * TICK, date, minute: Number(time.slice(0, 2)) * 60 + Number(time.slice(3)) };
  });
}

/** The ticks at which cron fires the job and its limits let it start. */
function starter({ minute, daily, settings: { hours, maxDailyRuns = Infinity, intervalMinutes = 0 } = {} }) {
  let [firedOn, last, today] = [undefined, -Infinity, { date: '', runs: 0 }];
  return (wall, isDown) => {
    if (today.date !== wall.date) today = { date: wall.date, runs: 0 };
    // A fixed time runs once a day, at the first moment that the wall clock has reached it.
    const fires = daily === undefined ? wall.minute % 60 === minute : wall.minute >= daily && firedOn !== wall.date;
    if (fires) firedOn = wall.date;
    const inHours = !hours || (wall.minute >= hours.from && wall.minute < hours.to);
    const due = fires && inHours && today.runs < maxDailyRuns && wall.now - last >= intervalMinutes * MINUTE;
    if (due && !isDown) [last, today.runs] = [wall.now, today.runs + 1];
    return due;
  };
}

function simulate(zone, walls, job, isDown) {
  const activity = { starts: [], outcomes: [], runs: () => [], work: () => [] };
  const rhythm = { schedule: parseSchedule(job.schedule, zone) };
  const watched = {
    key: 'a',
    name: 'a',
    zone,
    settings: job.settings ?? {},
    rhythm,
    since: START + DAY,
    firstSeen: START,
    activity,
  };
  const isDue = starter(job);
  const result = { falseAlarms: [], late: [], outages: 0 };
  let missed: number | undefined;
  const isReported = (now) => verdictOf(watched, now).health !== 'well';
  for (const wall of walls) {
    const down = isDown(wall.now);
    if (missed === wall.now - TICK && !isReported(missed + GRACE + 1)) result.late.push(wall);
    if (!isDue(wall, down)) continue;
    // A job only gets later until it starts, so no tick is worse for it than the last moment of a slot's grace.
    if (missed === undefined && isReported(wall.now + GRACE)) result.falseAlarms.push(wall);
    if (down && missed === undefined) result.outages += 1;
    missed = down ? (missed ?? wall.now) : undefined;
    if (!down) activity.starts = [...activity.starts.slice(-49), wall.now + 1500];
  }
  return result;
}

test.each(['America/Los_Angeles', 'Europe/London', 'Australia/Lord_Howe'])(
  'in %s a healthy year raises nothing, and each outage is found as soon as its grace is over',
  (zone) => {
    const walls = wallClocks(zone);
    // Cron is down for 26 hours every ninth day, and over each change of the clocks.
    const changes = walls
      .filter((wall, i) => i > 0 && (wall.minute - walls[i - 1].minute + 1440) % 1440 !== 15)
      .map(({ now }) => now);
    const isDown = (now) =>
      now > START + 3 * DAY &&
      ((now - START) % (9 * DAY + 5 * TICK) < 26 * 60 * MINUTE || changes.some((at) => Math.abs(now - at) < 6 * TICK));
    expect(changes).toHaveLength(2);
    for (const job of JOBS) {
      expect([job.schedule, simulate(zone, walls, job, () => false)]).toEqual([
        job.schedule,
        { falseAlarms: [], late: [], outages: 0 },
      ]);
      const { outages, ...errors } = simulate(zone, walls, job, isDown);
      expect([job.schedule, errors, outages >= 39]).toEqual([job.schedule, { falseAlarms: [], late: [] }, true]);
    }
  },
);
