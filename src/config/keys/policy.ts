import * as z from 'zod/mini';
import { DEFAULT_LEVELS } from '../defaults.ts';
import * as is from '../values.ts';
import { named, settings } from '../values.ts';

export const mode = is.oneOf('auto', 'draft', 'block');
const rules = { default: mode, daily: is.whole(0), targets: named(mode) };
const delegated = settings({
  ...rules,
  handler: settings({
    command: is.command,
    undo: is.command,
    secrets: is.listOf(is.variableName),
    timeoutSeconds: is.positive,
  }),
});

const kinds = {
  cron_edit: settings({ ...rules, cuts: mode, firstLimits: mode }),
  memory: settings({ ...rules, risky: mode }),
  memory_merge: settings(rules),
  command: settings(rules),
  file_edit: settings(rules),
  notify: settings(rules),
  spawn: settings(rules),
  automation: delegated,
  note: delegated,
  calendar_event: delegated,
};

const level = is.oneOf('allow', 'allow_if_mandated', 'warn', 'escalate', 'block');
const score = is.nonNegative.check(z.refine((n) => !(n > 1), 'a number from 0 to 1'));
is.FORMS.set(score, { type: 'number', minimum: 0, maximum: 1 });

export const actionKinds = is.listOf(is.oneOf(...(Object.keys(kinds) as (keyof typeof kinds)[])));

const domain = settings({
  kinds: actionKinds,
  targets: is.listOf(is.text),
  initial: score,
  ceiling: score,
  firebreak: level,
});

/** The loosest level that a score reaches holds, so one that was raised past a looser one would hold nothing back. */
const levels = settings({ allow: score, allow_if_mandated: score, warn: score, escalate: score }).check(
  ({ value, issues }) => {
    const all = Object.entries({ ...DEFAULT_LEVELS, ...value });
    for (const [i, [name, least]] of all.entries()) {
      const looser = all[i - 1];
      if (!looser || !(least > looser[1])) continue;
      const [key, input, message] =
        name in value
          ? [name, least, `at most ${looser[1]}, the score for ${looser[0]}`]
          : [...looser, `at least ${least}, the score for ${name}`];
      issues.push({ code: 'custom', path: [key], message, input });
    }
  },
);

export const policyKeys = {
  policy: settings(kinds),
  review: settings({ expireDays: is.positive }),
  trust: settings({
    domains: named(domain),
    levels,
    keptAfterHours: is.nonNegative,
  }),
  trustedTasks: is.listOf(is.name),
};

export type Mode = z.output<typeof mode>;
export type Level = z.output<typeof level>;
