// The keys that stand alone at the top of the config.

import { limit, optional, section, withDefault } from '../shape.ts';
import * as is from '../values.ts';
import { MEMORY_FOLDER } from '../workspace.ts';

export const WORKSPACE_KEYS = {
  timezone: optional(
    is.timezone,
    'The time zone of schedules, hours and days, such as Europe/London.',
    "the machine's",
  ),
  memory: withDefault(is.text, MEMORY_FOLDER, 'The folder for Markdown memory, relative to the workspace.'),
  budget: section('Limits on what all jobs spend together.', {
    dailyUsd: limit(is.dollars, 'Real spend in dollars a day, all jobs together.'),
    monthlyUsd: limit(is.dollars, 'Real spend in dollars a calendar month, all jobs together.'),
  }),
};
