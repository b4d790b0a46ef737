// state/goals.jsonl: one line each time a day's reflection is saved. The last line for a day is the whole of it.
import { addDays, isDate } from '../../base/clock.ts';
import { refusal, usageError } from '../../base/errors.ts';
import { makePrivate } from '../../base/files.ts';
import { isRecord, oneLine, printable } from '../../base/text.ts';
import { statePath, type Workspace } from '../../config/workspace.ts';
import type { Store } from '../../core/workspace/store.ts';
import { advance, appendAtEnd, type Line, readLines, START } from '../../ledger/lines.ts';
import { chooseGoal, dayOfGoal, figuresOf, type Goal, isGivenByHand, questionOn } from './goal.ts';
import { GOALS } from './manifest.ts';

const LONGEST_TEXT = 4000;
const TEXTS = ['highestLeverage', 'delegationCheck', 'rotationAnswer', 'notes'] as const;

type Answers = Partial<Record<(typeof TEXTS)[number], string>> & {
  energyFulfillment?: number;
  figures?: Record<string, number>;
};

export type Reflection = Answers & { goal: string; date: string; day: number; rotationQuestion: string };

type Reflected = Reflection & { type: 'goal.reflected' };

const fileOf = (workspace: Workspace): string => statePath(workspace, GOALS);

/** Newest first. Those that a change of the goal's dates has left outside it stay in the ledger, and do not count. */
export function reflectionsOf(workspace: Workspace, goal: Goal): Reflection[] {
  const byDate = new Map<string, Reflection>();
  let head = START;
  for (const batch of readLines(fileOf(workspace), 0)) {
    head = advance(fileOf(workspace), head, batch, (line) => {
      const { v: _v, seq: _seq, ts: _ts, prev: _prev, type, ...saved } = line as Line<Reflected>;
      if (type !== 'goal.reflected' || saved.goal !== goal.name) return;
      const day = dayOfGoal(goal, saved.date);
      if (day >= 1 && day <= goal.dayNumber) byDate.set(saved.date, { ...saved, day });
    });
  }
  return [...byDate.values()].sort((a, b) => b.day - a.day);
}

function dateOf(goal: Goal, given = 'today'): string {
  if (given === 'today' || given === 'yesterday') return addDays(goal.today, given === 'today' ? 0 : -1);
  if (!isDate(given))
    throw usageError(`A date is written like ${goal.today}, or is today or yesterday, not "${oneLine(given, 40)}".`);
  return given;
}

export function reflectionOn(workspace: Workspace, goal: Goal, given: string): Reflection {
  const date = dateOf(goal, given);
  const found = reflectionsOf(workspace, goal).find((each) => each.date === date);
  if (!found) throw refusal(`${goal.name} has no reflection for ${date}.`);
  return found;
}

/** The day's reflection as it stands, or an empty one with its question. It refuses a day that can have none. */
export function draftFor(workspace: Workspace, goal: Goal, given?: string): Reflection {
  const { name, start, end, today } = goal;
  const date = dateOf(goal, given);
  if (date < start) throw refusal(`${name} starts on ${start}, so ${date} is not one of its days.`);
  if (date > end)
    throw refusal(
      `${name} has its last day on ${end}, so ${date} is not one of its days. To go on, change goals.${name}.`,
    );
  if (date > today) throw refusal(`${date} has not come yet.`);
  const saved = reflectionsOf(workspace, goal).find((each) => each.date === date);
  // An answer keeps the question that it was given to, even if the questions have been edited since.
  const rotationQuestion = saved?.rotationAnswer ? saved.rotationQuestion : questionOn(workspace, goal, date);
  return { goal: name, date, day: dayOfGoal(goal, date), ...saved, rotationQuestion };
}

/** A number as a person types it. "1,250" has two readings, and is neither. */
function numberIn(given: unknown): number {
  if (typeof given !== 'string') return typeof given === 'number' ? given : Number.NaN;
  const digits = /^\s*(-?\d+(?:\.\d+|,\d\d?)?)\s*%?\s*$/.exec(given)?.[1];
  return digits === undefined ? Number.NaN : Number(digits.replace(',', '.'));
}

const shown = (given: unknown): string => oneLine(JSON.stringify(given) ?? '', 40);

/** Checks answers that came from a person or over a wire. An empty text takes the earlier one back. */
export function readAnswers(workspace: Workspace, goal: Goal, input: unknown): Answers {
  if (!isRecord(input)) throw usageError('A reflection is an object of answers.');
  const answers: Answers = {};
  for (const [key, given] of Object.entries(input).filter(([, value]) => value !== undefined)) {
    const text = TEXTS.find((each) => each === key);
    if (text) {
      if (typeof given !== 'string' || given.length > LONGEST_TEXT)
        throw usageError(`${text} must be text of at most ${LONGEST_TEXT} characters.`);
      answers[text] = workspace.redact(printable(given)).trim() || undefined;
    } else if (key === 'energyFulfillment') {
      const energy = numberIn(given);
      if (!Number.isInteger(energy) || energy < 1 || energy > 10)
        throw usageError(`Energy is a whole number from 1 to 10, not ${shown(given)}.`);
      answers.energyFulfillment = energy;
    } else if (key === 'figures' && isRecord(given)) {
      answers.figures = Object.fromEntries(
        Object.entries(given).map(([name, value]) => [name, readFigure(workspace, goal, name, value)]),
      );
    } else
      throw usageError(
        `A reflection has ${TEXTS.join(', ')}, energyFulfillment and an object of figures, not ${shown(key)}.`,
      );
  }
  return answers;
}

function readFigure(workspace: Workspace, goal: Goal, name: string, given: unknown): number {
  const declared = new Map(figuresOf(workspace, goal)).get(name);
  if (!declared) throw usageError(`${shown(name)} is not among goals.${goal.name}.figures. Declare it there first.`);
  if (!isGivenByHand(declared))
    throw usageError(`The figure ${name} comes from its file or command, and cannot be given by hand.`);
  const value = numberIn(given);
  if (!Number.isFinite(value))
    throw usageError(`The figure ${name} must be a number such as 12 or 12.5, not ${shown(given)}.`);
  return value;
}

/** Saves a day's reflection, or adds to it. Answers that are not given stay as they were. */
export function reflect(store: Store, request: { goal?: string; date?: string; answers: unknown }): Reflection {
  const goal = chooseGoal(store, request.goal);
  const answers = readAnswers(store, goal, request.answers);
  const file = fileOf(store);
  return store.transact(() => {
    const before = draftFor(store, goal, request.date);
    const figures = { ...before.figures, ...answers.figures };
    const after = { ...before, ...answers, figures: Object.keys(figures).length > 0 ? figures : undefined };
    const isEmpty = [...TEXTS, ...(['energyFulfillment', 'figures'] as const)].every((key) => after[key] === undefined);
    if (Object.keys(answers).length === 0 || isEmpty) {
      throw usageError(
        `A reflection needs at least one answer. The question for ${before.date} is: ${before.rotationQuestion}`,
      );
    }
    if (store.dryRun || JSON.stringify(after) === JSON.stringify(before)) return after;
    makePrivate(file);
    appendAtEnd<Reflected>(store, file, { type: 'goal.reflected', ...after });
    return after;
  });
}
