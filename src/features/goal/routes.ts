import * as z from 'zod/mini';
import type { Store } from '../../core/workspace/store.ts';
import { found, requireVersion, version, versionOf } from '../../kit/api/named.ts';
import { listed, paged, paging, resultPage } from '../../kit/api/paging.ts';
import { route } from '../../kit/api/route.ts';
import * as shape from '../../kit/api/shapes.ts';
import { anyObject, flag, list, number, object, optional, orNull, text } from '../../kit/api/shapes.ts';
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

const chosen = (store: Store, { goal }: { goal?: string }): Goal => found(() => chooseGoal(store, goal));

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
    reads: async (store, { input }) => standingOf(await scorecardOf(store, chosen(store, input))),
  }),
  route('GET /goal/progress', {
    summary: 'The figures against their targets; a stale one is unknown',
    input: which,
    gives: { goal: object(goalShape), figures },
    async reads(store, { input }) {
      const goal = chosen(store, input);
      return { goal, figures: await progressOf(store, goal) };
    },
  }),
  route('GET /goal/scorecard', {
    summary: 'Reflections, energy and figures together',
    input: which,
    gives: { goal: object(goalShape), ...streaks, energy: anyObject, figures },
    reads: (store, { input }) => scorecardOf(store, chosen(store, input)),
  }),
  route('GET /goal/timeline', {
    summary: 'Every day of the goal, and the streak',
    input: which,
    gives: { goal: object(goalShape), ...streaks, days: list(object({ day: number, date: text, state: text })) },
    reads(store, { input }) {
      const goal = chosen(store, input);
      return { goal, ...timelineOf(goal, reflectionsOf(store, goal)) };
    },
  }),
  route('GET /goal/reflections', {
    summary: 'List the reflections, newest first',
    input: { ...which, ...paged },
    gives: shape.pageShape('reflections', reflection),
    reads: (store, { input }) =>
      listed('reflections', resultPage(reflectionsOf(store, chosen(store, input)), paging(input)), versioned),
  }),
  route('GET /goal/reflections/{date}', {
    summary: "One day's reflection",
    input: which,
    gives: reflection,
    reads(store, { params, input }) {
      const goal = chosen(store, input);
      return versioned(found(() => reflectionOn(store, goal, params.date)));
    },
  }),
  route('POST /goal/reflections/{date}', {
    summary: "Save a day's reflection, or add to it",
    input: {
      ...which,
      version: maybe('of the reflection that this was written on, or "none"', version()),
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
    writes(store, { params, input: { goal: name, version, ...answers } }) {
      const goal = chosen(store, { goal: name });
      return store.transact(() => {
        const { date } = draftFor(store, goal, params.date);
        const before = reflectionsOf(store, goal).find((each) => each.date === date);
        requireVersion(`The reflection of ${date}`, before && spelled(before), version);
        return versioned(reflect(store, { goal: goal.name, date, answers }));
      });
    },
  }),
];
