// A goal's place in time: a pure function of the config and the date.

import { addDays, dayNumber } from '../../base/clock.ts';
import { usageError } from '../../base/errors.ts';
import { didYouMean } from '../../base/suggest.ts';
import { oneLine } from '../../base/text.ts';
import { CONFIG_FILE, type Workspace } from '../../config/workspace.ts';
import { today } from '../../core/workspace/memory.ts';
import { type FigureConfig, GOAL, MOST_GOAL_DAYS } from './config.ts';

const QUESTIONS = [
  'What did you do today that someone or something else could have done?',
  'Which decision are you putting off, and what would settle it?',
  'What would you stop doing if you had half the time?',
  'What did you learn that changes the plan?',
  'Who is waiting for you?',
  'What took more than it gave?',
  'Which one thing would make the next week easier?',
];

/** `dayNumber` is 1 on `start`; it stays at 0 before that and at `days` after `end`. `progressPct` is of the time. */
export type Goal = {
  name: string;
  title: string;
  status: 'upcoming' | 'active' | 'elapsed';
  start: string;
  end: string;
  days: number;
  today: string;
  dayNumber: number;
  daysRemaining: number;
  progressPct: number;
};

export const goalPercent = (part: number, whole: number): number => Math.round((1000 * part) / whole) / 10;

/** Which day of the goal a date is. It may lie outside. */
export const dayOfGoal = ({ start }: Pick<Goal, 'start'>, date: string): number =>
  dayNumber(date) - dayNumber(start) + 1;

function allGoals(workspace: Workspace): Goal[] {
  const date = today(workspace);
  return Object.entries(workspace.config.goals ?? {}).map(([name, { title = name, start, end, days: given }]) => {
    const days = end === undefined ? (given ?? GOAL.defaults.days) : dayOfGoal({ start }, end);
    const mistake = (what: string): Error => usageError(`${CONFIG_FILE}: goals.${name} ${what}.`);
    if (days < 1) throw mistake(`ends on ${end}, before it starts on ${start}`);
    if (days > MOST_GOAL_DAYS) throw mistake(`lasts ${days} days, and the most is ${MOST_GOAL_DAYS}`);
    if (given !== undefined && given !== days)
      throw mistake(`has days: ${given}, but from its start to its end is ${days}. Keep one of the two`);
    const day = dayOfGoal({ start }, date);
    const reached = Math.min(days, Math.max(0, day));
    return {
      name,
      title,
      status: day < 1 ? 'upcoming' : day > days ? 'elapsed' : 'active',
      start,
      end: addDays(start, days - 1),
      days,
      today: date,
      dayNumber: reached,
      daysRemaining: days - reached,
      progressPct: goalPercent(reached, days),
    };
  });
}

/** The goal of that name. With none given: the only goal, or the only one that is under way. */
export function chooseGoal(workspace: Workspace, name?: string): Goal {
  const goals = allGoals(workspace);
  const names = goals.map((goal) => goal.name);
  if (goals.length === 0) {
    throw usageError(
      `No goal is set. To begin one of ${GOAL.defaults.days} days: loopkeeper config set goals.NAME.start ${today(workspace)}`,
    );
  }
  const [goal, other] = goals.filter((each) =>
    name === undefined ? goals.length === 1 || each.status === 'active' : each.name === name,
  );
  if (goal && !other) return goal;
  if (name === undefined) throw usageError(`Choose a goal with --goal: ${names.join(', ')}.`);
  throw usageError(
    `There is no goal "${oneLine(name, 80)}".${didYouMean(name, names) || ` The goals are ${names.join(', ')}.`}`,
  );
}

export function questionOn({ config }: Workspace, goal: Goal, date: string): string {
  const own = config.goals?.[goal.name]?.questions ?? [];
  const questions = own.length > 0 ? own : QUESTIONS;
  return questions[(dayOfGoal(goal, date) - 1) % questions.length] ?? '';
}

export const figuresOf = ({ config }: Workspace, goal: Goal): [string, FigureConfig][] =>
  Object.entries(config.goals?.[goal.name]?.figures ?? {});

export const isGivenByHand = ({ file, command }: FigureConfig): boolean => file === undefined && command === undefined;
