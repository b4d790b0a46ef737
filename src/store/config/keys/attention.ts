import * as is from '../values.ts';
import { settings } from '../values.ts';

const priority = is.whole(1, 5);
const percent = is.whole(0, 100);

export const attentionKeys = {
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
