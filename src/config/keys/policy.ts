import { optional, section, withDefault } from '../shape.ts';
import * as is from '../values.ts';

/** The keys that every kind of action has under `policy`. */
export const RULES = {
  default: withDefault(is.mode, 'auto', 'The mode for this kind of action: auto, draft or block.'),
  daily: withDefault(is.whole(0), 5, 'The most automatic changes of this kind in a day. The rest wait for you.'),
  targets: optional(is.mapOf(is.mode), "A mode for each job or note named here, in place of the kind's default."),
};

/** The same, for a kind that waits for the operator unless they say otherwise. */
export const draftRules = (what: string) => ({
  ...RULES,
  default: withDefault(is.mode, 'draft', `The mode for ${what}.`),
});

export const HANDLER = section('The command that carries out this kind of action.', {
  command: optional(is.command, 'The command that carries the action out. It gets the entry as JSON on stdin.'),
  undo: optional(is.command, 'A command that takes the action back. It gets what the first printed on stdin.'),
  secrets: optional(is.listOf(is.variableName), 'The names of the values in .env that both commands get.'),
  timeoutSeconds: withDefault(is.positive, 60, 'How long either command may take.'),
});

const delegated = (plural: string, one: string) =>
  section(`Proposed ${plural}, which only a handler of yours can carry out.`, { ...draftRules(one), handler: HANDLER });

export const POLICY = section(
  'Which proposed changes apply by themselves (auto), wait for you (draft) or are refused (block).',
  {
    cron_edit: section("Changes to a job's timeoutSeconds or maxOutputTokens.", {
      ...RULES,
      cuts: withDefault(is.mode, 'draft', 'The mode for lowering a limit.'),
      firstLimits: withDefault(is.mode, 'draft', 'The mode for giving a job its first limit.'),
    }),
    memory: section('Notes added to memory.', {
      ...draftRules('adding a note to memory'),
      risky: withDefault(is.mode, 'draft', 'The mode for a note that holds a URL or a command.'),
    }),
    memory_merge: section('Merges of notes. They wait for you even under auto.', RULES),
    command: section('Programs to run. A target is the whole command line.', draftRules('running a program')),
    file_edit: section(
      'Edits of files. A target is a file, or a folder with a slash at its end.',
      draftRules('editing a file'),
    ),
    notify: section('Messages to you.', draftRules('sending you a message')),
    spawn: section('Starting spawns. A target is a kind of spawn.', draftRules('starting a spawn')),
    automation: delegated('automations', 'an automation'),
    note: delegated('notes in another program', 'a note in another program'),
    calendar_event: delegated('calendar events', 'a calendar event'),
  },
);

/** The bounds on an edit of a limit go by this too, whoever proposed it. */
export const AUDIT = section('How budget-audit works.', {
  caution: withDefault(
    is.oneOf('tight', 'balanced', 'safe'),
    'balanced',
    'How much room a recommended limit leaves: tight, balanced or safe.',
  ),
});

export const REVIEW = section('Changes that wait for your decision.', {
  expireDays: withDefault(is.positive, 14, 'How long a change waits for your decision before it expires.'),
});
