import type * as z from 'zod/mini';
import * as is from '../values.ts';
import { named, settings } from '../values.ts';

const mode = is.oneOf('auto', 'draft', 'block');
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

export const policyKeys = {
  policy: settings({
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
  }),
  review: settings({ expireDays: is.positive }),
};

export type Mode = z.output<typeof mode>;
