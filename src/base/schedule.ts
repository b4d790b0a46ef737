// When a cron schedule fires, as Debian's cron would fire it in the given zone.
import { Cron } from 'croner';
import { DAY, HOUR, MINUTE, offsetAt, type Zone } from './clock.ts';

const NICKNAMES: Record<string, string> = {
  '@yearly': '0 0 1 1 *',
  '@annually': '0 0 1 1 *',
  '@monthly': '0 0 1 * *',
  '@weekly': '0 0 * * 0',
  '@daily': '0 0 * * *',
  '@midnight': '0 0 * * *',
  '@hourly': '0 * * * *',
};

/** No zone moves its clocks by more than this. */
const LARGEST_SHIFT = 2 * HOUR;

/** Parsing is the dear part, and a server asks about the same schedules for every page. */
const parsed = new Map<string, Cron>();

export type Schedule = {
  /** The first slot after `at`. */
  next(at: number): number | undefined;
  /** The last slot at or before `at`. */
  latest(at: number): number | undefined;
};

/** The five fields of a schedule, with a nickname spelt out. `@reboot` has none. */
export function fieldsOf(expression: string): string[] | undefined {
  const text = expression.trim().toLowerCase();
  return text === '@reboot' ? undefined : (NICKNAMES[text] ?? text).split(/\s+/);
}

/**
 * Throws for an expression that is not a schedule. When the clocks change, a job at a fixed time runs once: straight
 * after a gap that swallows its time, and in the first of two repeated hours. One with * in its minute or hour follows
 * the wall clock.
 */
export function parseSchedule(expression: string, zone: Zone): Schedule {
  const fields = fieldsOf(expression);
  if (!fields) return { next: () => undefined, latest: () => undefined };
  const [minute, hour, day, , weekday] = fields.slice(-5).map((field) => field.startsWith('*'));
  // The library counts on a wall clock that never changes, and the zone is dealt with here.
  const pattern = fields.join(' ');
  const cron = parsed.get(pattern) ?? new Cron(pattern, { utcOffset: 0, domAndDow: day || weekday });
  parsed.set(pattern, cron);
  const nextOnWall = (wall: number): number | undefined => cron.nextRun(new Date(wall))?.getTime();

  function instantsOf(wall: number): number[] {
    const offsets = [...new Set([offsetAt(wall - DAY, zone), offsetAt(wall + DAY, zone)])];
    const real = offsets.map((offset) => wall - offset).filter((at) => at + offsetAt(at, zone) === wall);
    if (minute || hour) return real;
    return real.length > 0 ? real.slice(0, 1) : instantsOf(wall + MINUTE);
  }

  function next(at: number): number | undefined {
    const [before, after] = [offsetAt(at - LARGEST_SHIFT, zone), offsetAt(at + LARGEST_SHIFT, zone)];
    let best = Infinity;
    // Near a change, a later time on the wall can be an earlier instant, so the search goes on a little past a find.
    for (let wall = nextOnWall(at + Math.min(before, after)); wall !== undefined; wall = nextOnWall(wall)) {
      best = Math.min(best, ...instantsOf(wall).filter((instant) => instant > at));
      if (wall - Math.max(before, after, offsetAt(wall - DAY, zone), offsetAt(wall + DAY, zone)) >= best) break;
    }
    return best === Infinity ? undefined : best;
  }

  function latest(at: number): number | undefined {
    for (let reach = MINUTE; reach < 20 * 366 * DAY; reach *= 4) {
      let slot = next(at - reach);
      if (slot === undefined || slot > at) continue;
      for (let later = next(slot); later !== undefined && later <= at; later = next(slot)) slot = later;
      return slot;
    }
    return undefined;
  }

  return { next, latest };
}

/** The slots after `from` and up to `to`, one at a time. */
export function* slotsBetween(schedule: Schedule, from: number, to: number): Generator<number> {
  for (let slot = schedule.next(from); slot !== undefined && slot <= to; slot = schedule.next(slot)) yield slot;
}
