import type * as z from 'zod/mini';
import * as is from '../values.ts';
import { named, settings } from '../values.ts';

const mode = is.oneOf('auto', 'draft', 'block');
const rules = { default: mode, daily: is.whole(0), targets: named(mode) };

export const policyKeys = {
  policy: settings({
    cron_edit: settings({ ...rules, cuts: mode, firstLimits: mode }),
    memory: settings({ ...rules, risky: mode }),
    memory_merge: settings(rules),
    automation: settings(rules),
    note: settings(rules),
    calendar_event: settings(rules),
  }),
  review: settings({ expireDays: is.positive }),
};

export type Mode = z.output<typeof mode>;
