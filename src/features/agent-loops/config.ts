// The front matter of a loop's file. It adds nothing to the config itself.
import { RUN_KEYS } from '../../config/keys/job.ts';
import type { JobConfig } from '../../config/schema.ts';
import { assumed, limit, named, optional, section, type ValueOf, withDefault } from '../../config/shape.ts';
import * as is from '../../config/values.ts';

const PROPOSABLE = ['command', 'file_edit', 'notify', 'memory', 'cron_edit', 'spawn'] as const;

/** The same for an agent loop and for the executive. */
export const CONDUCT = section('What a model may see and ask for, and how far it may go.', {
  read: optional(is.texts, 'The folders and files that it may read and search.'),
  commands: optional(
    is.mapOf(is.argumentList),
    'Commands that it may run to look at things, each a name and an argument list.',
  ),
  ledgers: withDefault(is.flag, true, 'Whether it may query jobs, runs, actions and job output.'),
  skills: optional(is.texts, 'The skills that it may load.'),
  connectors: named(
    'Outside systems and the real names in them, so that proposals name what exists.',
    section('One outside system.', {
      about: optional(is.text, 'What the system is.'),
      names: optional(is.texts, 'The names of its channels, repositories, containers or the like.'),
      command: optional(is.argumentList, 'An argument list that prints those names, one a line.'),
    }),
  ),
  actions: assumed(
    is.listOf(is.oneOf(...PROPOSABLE)),
    PROPOSABLE.filter((kind) => kind !== 'spawn'),
    'The kinds of action that it may propose.',
    'all but spawn',
  ),
  maxTurns: withDefault(is.whole(2, 500), 40, 'The most replies of the model in one run.'),
  maxTokens: withDefault(
    is.whole(1000),
    1_000_000,
    'The most tokens in one run, sent and received, cached ones included.',
  ),
  dailyUsd: limit(is.dollars, 'Its own real spend in dollars a day.'),
  briefingChars: withDefault(is.whole(2000, 400_000), 32_000, 'The size of its briefing.'),
  notesChars: withDefault(is.whole(100, 20_000), 4000, 'The size of the notes that it leaves for its next run.'),
  notify: withDefault(is.flag, true, 'Whether its reports go to the notifier.'),
});

export const FRONT_MATTER = section('One agent loop.', {
  goal: optional(is.text, 'What a run should achieve.', 'required, unless it has an issue'),
  criteria: optional(is.texts, 'What the evaluator checks the report against, besides the goal.'),
  attempts: optional(
    is.whole(1),
    'Makes it bounded: it ends when its goal is met, or after this many runs.',
    'standing',
  ),
  issue: optional(is.issue, 'A GitHub issue, as owner/repo#12. Its task list adds to the criteria, afresh each run.'),
  ...CONDUCT.keys,
  ...RUN_KEYS,
  timeoutSeconds: withDefault(RUN_KEYS.timeoutSeconds, 900, 'How long a run may take.'),
  maxOutputTokens: withDefault(RUN_KEYS.maxOutputTokens, 8192, "The cap on each of the model's replies."),
});

const { timeoutSeconds, maxOutputTokens } = FRONT_MATTER.defaults;

/** Where a loop differs from other jobs. */
export const LOOP_DEFAULTS: JobConfig = { timeoutSeconds, maxOutputTokens };

export type FrontMatter = ValueOf<typeof FRONT_MATTER>;
export type Conduct = ValueOf<typeof CONDUCT>;
