import type { Config } from '../../config/schema.ts';
import { assumed, type Mistake, optional, type Settings, section, withDefault } from '../../config/shape.ts';
import * as is from '../../config/values.ts';
import { CONDUCT, parameterMistakes } from '../agent-loops/config.ts';
import { EXECUTIVE_DAILY_USD } from './job.ts';

const inMemory = (file: string, about: string) => assumed(is.text, file, about, `${file} in memory`);

export const EXECUTIVE_SETTINGS = section(
  'What exec-loop sees and may do. Its hours and caps are under jobs.exec-loop.',
  {
    workContext: inMemory('work-context.md', 'The list of work that it chooses from.'),
    identity: inMemory('identity.md', 'Notes on who it works for, and how.'),
    reflection: inMemory('reflection.md', 'Notes on how things have been going.'),
    files: optional(is.texts, 'Conversation or briefing files for each cycle. Of a folder, the newest file.'),
    repo: optional(is.text, 'The git repository whose changes each cycle records.', 'the workspace, if git has it'),
    cooldownHours: withDefault(
      is.nonNegative,
      2,
      'How long a gap that a cycle addressed is left alone, unless it is a dimension.',
    ),
    ...CONDUCT.keys,
    read: { ...CONDUCT.keys.read, otherwise: 'memory' },
    dailyUsd: withDefault(
      is.dollars,
      EXECUTIVE_DAILY_USD,
      'Its own real spend in dollars a day, within budget.dailyUsd.',
    ),
    notify: withDefault(is.flag, false, "With true, each cycle's report is sent as an alert."),
  },
);

export const keys = { executive: EXECUTIVE_SETTINGS };

export const conflicts = ({ executive = {} }: Config): Mistake[] => parameterMistakes(executive, 'executive');

declare module '../../config/schema.ts' {
  interface Config extends Settings<typeof keys> {}
}
