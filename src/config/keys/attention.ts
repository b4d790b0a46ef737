import * as z from 'zod/mini';
import { isDate } from '../../base/dates.ts';
import { recordKeys } from '../../features/equilibrium/config.ts';
import * as is from '../values.ts';
import { FORMS, named, settings } from '../values.ts';

const priority = is.whole(1, 5);
const percent = is.whole(0, 100);

const claim = z.strictObject({
  says: is.pattern,
  ...settings({
    file: is.text,
    command: is.command,
    key: is.text,
    finds: is.pattern,
    maxAgeHours: is.positive,
    timeoutSeconds: is.whole(1, 3600),
  }).shape,
});

export type Claim = z.output<typeof claim>;

const date = is.text.check(z.refine(isDate, 'a date such as 2026-03-02'));
FORMS.set(date, { type: 'text' });

const figure = settings({
  target: is.nonNegative,
  baseline: is.nonNegative,
  unit: is.text,
  maxAgeHours: is.positive,
  file: is.text,
  command: is.command,
  ...recordKeys,
});

export const MOST_GOAL_DAYS = 3660;

const goal = z.strictObject({
  start: date,
  ...settings({
    title: is.text,
    end: date,
    days: is.whole(1, MOST_GOAL_DAYS),
    questions: is.listOf(is.text),
    figures: named(figure),
  }).shape,
});

export type FigureConfig = z.output<typeof figure>;

export const attentionKeys = {
  goals: named(goal),
  stale: settings({
    paths: is.listOf(is.text),
    refreshDays: is.whole(1),
    idleDays: is.whole(1),
    maxBytes: is.whole(1),
    workingMemory: is.listOf(is.text),
    proposals: is.listOf(is.text),
    ignore: is.listOf(is.pattern),
    claims: named(claim),
  }),
  alerts: settings({
    budget: settings({
      enabled: is.flag,
      interruptive: is.nonNegative,
      informative: is.nonNegative,
      priorities: settings({
        budget: priority,
        approval: priority,
        'skill-removed': priority,
        paused: priority,
        rollback: priority,
        notice: priority,
        report: priority,
      }),
    }),
    breaker: settings({ enabled: is.flag, tripBelow: percent, tripDays: is.whole(1, 60), restoreAbove: percent }),
  }),
};

export const attentionJobKeys = {
  contract: settings({
    type: is.oneOf('outcome', 'effort'),
    updates: is.listOf(is.text),
    minBytes: is.whole(0),
    contains: is.listOf(is.pattern),
    output: is.listOf(is.pattern),
    check: is.command,
    checkSeconds: is.whole(1, 3600),
  }),
};
