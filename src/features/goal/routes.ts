import * as z from 'zod/mini';
import type { Store } from '../../core/workspace/store.ts';
import * as field from '../../kit/api/fields.ts';
import { listed, paged, paging } from '../../kit/api/fields.ts';
import { found } from '../../kit/api/named.ts';
import { resultPage } from '../../kit/api/paging.ts';
import { route } from '../../kit/api/route.ts';
import * as shape from '../../kit/api/shapes.ts';
import { anyObject, flag, list, number, object, optional, orNull, text } from '../../kit/api/shapes.ts';
import { requireVersion, versionOf } from '../../kit/api/versions.ts';
import * as is from '../../kit/fields.ts';
import { maybe } from '../../kit/fields.ts';
import { chooseGoal, type Goal } from './goal.ts';
import { progressOf } from './progress.ts';
import { draftFor, type Reflection, reflect, reflectionOn, reflectionsOf } from './reflections.ts';
import { scorecardOf, standingOf, timelineOf } from './scorecard.ts';

const which = { goal: maybe("the goal's name (default: the one under way)", is.line(100)) };
const answer = (what: string) => maybe(`${what}; an empty text takes the earlier one back`, is.text(4000, 0));

const goalShape = { name: text, status: text, dayNumber: number, daysRemaining: number, progressPct: number };
const figures = list(object({ name: text, baseline: number, target: orNull(number) }));
const streaks = { done: number, missed: number, streak: number, longestStreak: number };
const reflection = {
  ...{ goal: text, date: text, day: number, rotationQuestion: text },
  ...{ energyFulfillment: optional(number), version: text },
};

async function chosen(opening: Promise<Store>, { goal }: { goal?: string }): Promise<[Store, Goal]> {
  const store = await opening;
  return [store, found(() => chooseGoal(store, goal))];
}

/** With its keys in order, since they come in another from the ledger than from a save. */
const spelled = (saved: Reflection): string =>
  JSON.stringify(
    Object.entries(saved)
      .filter(([, value]) => value !== undefined)
      .sort(([a], [b]) => a.localeCompare(b)),
  );

const versioned = (saved: Reflection): object => ({ ...saved, version: versionOf(spelled(saved)) });

export const GOAL_ROUTES = [
  route('GET /goal', {
    summary: "The goal, with its day, its streak and today's question",
    input: which,
    gives: { ...goalShape, streak: number, question: orNull(text), reflected: flag, figures },
    answer: async ({ read, input }) => standingOf(await scorecardOf(...(await chosen(read(), input)))),
  }),
  route('GET /goal/progress', {
    summary: 'The figures against their targets; a stale one is unknown',
    input: which,
    gives: { goal: object(goalShape), figures },
    async answer({ read, input }) {
      const [store, goal] = await chosen(read(), input);
      return { goal, figures: await progressOf(store, goal) };
    },
  }),
  route('GET /goal/scorecard', {
    summary: 'Reflections, energy and figures together',
    input: which,
    gives: { goal: object(goalShape), ...streaks, energy: anyObject, figures },
    answer: async ({ read, input }) => scorecardOf(...(await chosen(read(), input))),
  }),
  route('GET /goal/timeline', {
    summary: 'Every day of the goal, and the streak',
    input: which,
    gives: { goal: object(goalShape), ...streaks, days: list(object({ day: number, date: text, state: text })) },
    async answer({ read, input }) {
      const [store, goal] = await chosen(read(), input);
      return { goal, ...timelineOf(goal, reflectionsOf(store, goal)) };
    },
  }),
  route('GET /goal/reflections', {
    summary: 'List the reflections, newest first',
    input: { ...which, ...paged },
    gives: shape.pageShape('reflections', reflection),
    answer: async ({ read, input }) =>
      listed('reflections', resultPage(reflectionsOf(...(await chosen(read(), input))), paging(input)), versioned),
  }),
  route('GET /goal/reflections/{date}', {
    summary: "One day's reflection",
    input: which,
    gives: reflection,
    async answer({ read, params, input }) {
      const [store, goal] = await chosen(read(), input);
      return versioned(found(() => reflectionOn(store, goal, params.date)));
    },
  }),
  route('POST /goal/reflections/{date}', {
    summary: "Save a day's reflection, or add to it",
    input: {
      ...which,
      version: maybe('of the reflection that this was written on, or "none"', field.version()),
      highestLeverage: answer('the most valuable thing that you did'),
      delegationCheck: answer('what you handed over, or should have'),
      energyFulfillment: maybe('energy and fulfilment', is.whole(1, 10)),
      rotationAnswer: answer("your answer to the day's question"),
      notes: answer('anything else'),
      figures: maybe(
        'the figures that have no file or command',
        z.record(z.string(), z.number('an object of numbers'), 'an object of numbers'),
      ),
    },
    gives: reflection,
    async answer({ write, params, input: { goal: name, version, ...answers } }) {
      const [store, goal] = await chosen(write(), { goal: name });
      return store.transact(() => {
        const { date } = draftFor(store, goal, params.date);
        const before = reflectionsOf(store, goal).find((each) => each.date === date);
        requireVersion(`The reflection of ${date}`, before && spelled(before), version);
        return versioned(reflect(store, { goal: goal.name, date, answers }));
      });
    },
  }),
];
