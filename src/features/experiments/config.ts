import { assumed, named, optional, required, type Settings, section, withDefault } from '../../config/shape.ts';
import * as is from '../../config/values.ts';

/** The kinds of action that an experiment can be made of, since each can be taken back. */
const KINDS = ['memory', 'cron_edit', 'note', 'automation', 'calendar_event'] as const;

export const LONGEST_WINDOW_DAYS = 7;

export const METRIC = section('One metric.', {
  command: required(is.command, 'Runs in the workspace each night. Its last line is one number.'),
  better: required(is.oneOf('higher', 'lower'), 'Which way is an improvement: higher or lower.'),
  about: optional(is.text, 'What the number means, for the model.'),
  secrets: optional(is.secrets, 'The names of the values in .env that the command gets.'),
  timeoutSeconds: assumed(is.positive, 60, 'How long the command may take.', 'a minute'),
});

export const EXPERIMENTS = section('Changes that are tried for a few days, measured, and then kept or undone.', {
  metrics: named("Metrics of your own, by name, beside those from each job's runs.", METRIC),
  kinds: assumed(
    is.listOf(is.oneOf(...KINDS)),
    [...KINDS],
    'The kinds of action that a model may design an experiment with.',
    'all five',
  ),
  windowDays: withDefault(
    is.whole(1, LONGEST_WINDOW_DAYS),
    3,
    'How long an experiment is measured for, up to 7, unless it says otherwise.',
  ),
  maxActive: withDefault(is.whole(0, 3), 3, 'The most experiments at one time, up to 3.'),
  minChangePercent: withDefault(
    is.nonNegative,
    5,
    'A smaller change in a metric counts as none, however steady it is.',
  ),
});

export const keys = { experiments: EXPERIMENTS };

declare module '../../config/schema.ts' {
  interface Config extends Settings<typeof keys> {}
}
