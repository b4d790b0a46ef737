import { assumed, named, optional, required, type Settings, section, type ValueOf } from '../../config/shape.ts';
import * as is from '../../config/values.ts';
import { RECORD_KEYS } from '../equilibrium/config.ts';

export const MOST_GOAL_DAYS = 3660;

export const FIGURE = section('One figure. With no file or command, you give it in your reflections.', {
  target: optional(is.nonNegative, 'The value to reach. It may be under the baseline.'),
  baseline: assumed(is.nonNegative, 0, 'The value at the start.'),
  unit: optional(is.text, 'What it counts, such as percent or hours.'),
  maxAgeHours: assumed(is.positive, 168, 'An older figure is unknown.'),
  file: optional(is.text, 'A JSON, JSONL or CSV file that holds it, relative to the workspace.'),
  command: optional(is.command, 'A command that prints it, or what such a file would hold.'),
  records: { ...RECORD_KEYS.records, about: 'The path to the records in a JSON object.' },
  where: { ...RECORD_KEYS.where, about: 'Only the records that have these values count.' },
  value: { ...RECORD_KEYS.value, about: 'The column, or the path in a JSON record, that holds the figure.' },
  decimal: { ...RECORD_KEYS.decimal, about: 'The decimal mark: point or comma.' },
  date: { ...RECORD_KEYS.date, about: "The column or path of a record's date. Without it, the file's age counts." },
  dateOrder: { ...RECORD_KEYS.dateOrder, about: 'The order of a date: dmy, mdy or ymd.' },
  take: { ...RECORD_KEYS.take, about: 'How records become the figure: latest, mean, sum, min, max or count.' },
  lastDays: { ...RECORD_KEYS.lastDays, otherwise: 'all' },
});

export const GOAL = section('One goal.', {
  start: required(is.date, "The goal's first day."),
  title: optional(is.text, 'The goal in a sentence.', 'its name'),
  end: optional(is.date, 'Its last day, in place of days.'),
  days: assumed(is.whole(1, MOST_GOAL_DAYS), 90, 'How many days it lasts, counting the first.'),
  questions: optional(is.texts, 'The questions that take turns, one a day.', 'seven of ours'),
  figures: named('The figures that show progress, each under a name of your choice.', FIGURE),
});

export type FigureConfig = ValueOf<typeof FIGURE>;

export const keys = { goals: named('Time-boxed goals, each under a name of your choice.', GOAL) };

declare module '../../config/schema.ts' {
  interface Config extends Settings<typeof keys> {}
}
