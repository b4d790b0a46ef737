// How the days have gone.

import { addDays } from '../../base/clock.ts';
import { rounded } from '../../base/format.ts';
import { mean } from '../../base/lists.ts';
import type { Workspace } from '../../config/workspace.ts';
import { dayOfGoal, type Goal, goalPercent, questionOn } from './goal.ts';
import { type Figure, progressOf } from './progress.ts';
import { type Reflection, reflectionsOf } from './reflections.ts';

const WEEK = 7;

/** Today is `open` until it has its reflection or is over. */
export type Day = { day: number; date: string; state: 'done' | 'missed' | 'open' | 'ahead'; energy: number | null };

/** `completionPct` is of the days that are done or missed. */
export type Timeline = {
  days: Day[];
  done: number;
  missed: number;
  completionPct: number | null;
  streak: number;
  longestStreak: number;
};

export function timelineOf(goal: Goal, reflections: readonly Reflection[]): Timeline {
  const byDay = new Map(reflections.map((reflection) => [reflection.day, reflection]));
  const today = dayOfGoal(goal, goal.today);
  const days = Array.from({ length: goal.days }, (_, i): Day => {
    const [day, reflection] = [i + 1, byDay.get(i + 1)];
    const state = reflection ? 'done' : day < today ? 'missed' : day === today ? 'open' : 'ahead';
    return { day, date: addDays(goal.start, i), state, energy: reflection?.energyFulfillment ?? null };
  });
  let [streak, longestStreak, missed] = [0, 0, 0];
  for (const { state } of days) {
    if (state === 'done') streak += 1;
    if (state === 'missed') [streak, missed] = [0, missed + 1];
    longestStreak = Math.max(longestStreak, streak);
  }
  const done = byDay.size;
  const completionPct = done + missed > 0 ? goalPercent(done, done + missed) : null;
  return { days, done, missed, completionPct, streak: goal.status === 'elapsed' ? 0 : streak, longestStreak };
}

/** Each energy is a mean, or null when no reflection of those days gives one. */
export type Scorecard = Omit<Timeline, 'days'> & {
  goal: Goal;
  /** Null unless the goal is under way. */
  today: { question: string; reflected: boolean } | null;
  lastReflectionOn: string | null;
  energy: { last7Days: number | null; weekBefore: number | null; overall: number | null };
  figures: Figure[];
};

export async function scorecardOf(workspace: Workspace, goal: Goal): Promise<Scorecard> {
  const reflections = reflectionsOf(workspace, goal);
  const { days: _days, ...totals } = timelineOf(goal, reflections);
  const today = dayOfGoal(goal, goal.today);
  function energy(after: number, upTo: number): number | null {
    const given = reflections.flatMap(({ day, energyFulfillment }) =>
      day > after && day <= upTo ? (energyFulfillment ?? []) : [],
    );
    return given.length > 0 ? rounded(mean(given)) : null;
  }
  return {
    goal,
    today:
      goal.status === 'active'
        ? { question: questionOn(workspace, goal, goal.today), reflected: reflections[0]?.day === today }
        : null,
    lastReflectionOn: reflections[0]?.date ?? null,
    ...totals,
    energy: {
      last7Days: energy(today - WEEK, today),
      weekBefore: energy(today - 2 * WEEK, today - WEEK),
      overall: energy(0, today),
    },
    figures: await progressOf(workspace, goal),
  };
}

/** The part of a scorecard that is about today. */
export function standingOf({ goal, streak, today, figures }: Scorecard): object {
  return { ...goal, streak, question: today?.question ?? null, reflected: today?.reflected ?? false, figures };
}
