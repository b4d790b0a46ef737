// Names for lines that share a program, from whatever tells them apart: `sync-photos` and `sync-mail`.

import { readFields, WEEKDAYS } from '../../../adapters/schedulers/crontab/fields.ts';
import { fieldsOf } from '../../../base/schedule.ts';
import { MASK, maskCredentials } from '../../../base/secrets/credentials.ts';
import type { JobConfig } from '../../../config/schema.ts';
import { wordsOf } from './names.ts';

/** It leaves room for a number, within what a job's name may have. */
export const LONGEST_NAME = 60;

const MOST_WORDS = 3;

export type Named = { name: string; settings: JobConfig };

/** A name is shown in alerts and metrics, so nothing that may be a key gets into it. */
function plainWords(text = ''): string[] {
  const isKey = (word: string): boolean => word.length > 20 || (word.length >= 8 && /\d[a-z]+\d|\d{8}/.test(word));
  const bare = maskCredentials(text)
    .replaceAll(MASK, '')
    .replace(/[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/gi, '')
    .replace(/\.(?:md|txt|log|json|ya?ml|toml|conf|sh|py|js)\b/g, '');
  return wordsOf(bare).filter((word) => !isKey(word));
}

/** The script of a command that import wrote, whichever shell it runs in. */
export const scriptOf = ({ command = '' }: JobConfig): string =>
  typeof command === 'string' ? command : command[1] === '-c' ? (command[2] ?? '') : command.join(' ');

function timeWords({ schedule = '' }: JobConfig): string[] {
  const fields = readFields(schedule);
  if (!fields || schedule.startsWith('@')) return wordsOf(schedule);
  const { minutes, hours, days, weekdays } = fields;
  const [minute = '', hour = ''] = fieldsOf(schedule) ?? [];
  const two = (n = 0): string => String(n).padStart(2, '0');
  const every = (field: string, unit: string): string | undefined =>
    field.startsWith('*') ? `every-${field.slice(2) || 1}${unit}` : undefined;
  const onDays = { '1,2,3,4,5': 'weekdays', '0,6': 'weekends' }[weekdays.join()];
  return [
    ...(days.length < 31 ? [`day-${days[0]}`] : []),
    ...(weekdays.length < 7 ? [onDays ?? weekdays.map((n) => WEEKDAYS[n]).join('-')] : []),
    every(minute, 'm') ?? (hour === '*' ? 'hourly' : every(hour, 'h')) ?? two(hours[0]) + two(minutes[0]),
  ];
}

/** In the order in which they are tried. */
const CLUES: ((settings: JobConfig) => string[])[] = [
  (settings) => plainWords(scriptOf(settings).replace(/\s[\d&]?>.*|\s#.*|\bflock\s+(?:-\S+\s+(?:\d+\s+)?)*\S+/gs, ' ')),
  ({ env = {}, cwd }) => plainWords([...Object.values({ ...env, PATH: '', SHELL: '', MAILTO: '' }), cwd].join(' ')),
  timeWords,
  (settings) => plainWords([settings.stdoutFile, scriptOf(settings)].join(' ')),
];

/** For each list, the words that not all have. If they all have the same, then those from where their order parts. */
function differences(lists: readonly string[][]): string[][] {
  const own = lists.map((words) => [...new Set(words)].filter((word) => !lists.every((all) => all.includes(word))));
  if (own.some((words) => words.length > 0)) return own;
  const parting = (words: string[]): number => words.findIndex((word, i) => lists.some((all) => all[i] !== word));
  return lists.map((words) => (parting(words) < 0 ? [] : words.slice(parting(words))));
}

/** Each is given its name in `names`. */
function tellApart(group: readonly Named[], name: string, clue: number, names: Map<Named, string>): void {
  const read = CLUES[clue];
  if (group.length < 2 || !read) {
    for (const each of group) names.set(each, name);
    return;
  }
  const found = differences(group.map(({ settings }) => read(settings)));
  const fresh = found.map((words) => words.filter((word) => !name.split('-').includes(word)));
  const suffixes = fresh.map((words) => words.slice(0, MOST_WORDS).join('-'));
  for (const suffix of new Set(suffixes)) {
    const part = group.filter((_, i) => suffixes[i] === suffix);
    if (part.length === group.length) tellApart(group, name, clue + 1, names);
    else tellApart(part, suffix ? `${name}-${suffix}` : name, clue, names);
  }
}

/** It does not depend on their order. Those that nothing tells apart still share a name. */
export function distinctNames(all: readonly Named[]): Map<Named, string> {
  const names = new Map<Named, string>();
  for (const name of new Set(all.map((each) => each.name))) {
    const group = all.filter((each) => each.name === name);
    tellApart(group, name, 0, names);
  }
  return new Map([...names].map(([each, name]) => [each, name.slice(0, LONGEST_NAME).replace(/-$/, '')]));
}

/** For when its distinct name is taken all the same. */
export const withTime = (name: string, settings: JobConfig): string =>
  [name, ...timeWords(settings)].join('-').slice(0, LONGEST_NAME).replace(/-$/, '');
