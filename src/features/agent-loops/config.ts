// The front matter of a loop's file. It adds nothing to the config itself.
import { RUN_KEYS } from '../../config/keys/job.ts';
import {
  assumed,
  byNameAlone,
  limit,
  type Mistake,
  named,
  optional,
  section,
  suchAs,
  type ValueOf,
  withDefault,
} from '../../config/shape.ts';
import * as is from '../../config/values.ts';
import { LOOP_DEFAULTS } from './job.ts';

const USUAL_ACTIONS = ['command', 'file_edit', 'notify', 'memory', 'cron_edit', 'connector'] as const;
const PROPOSABLE = [...USUAL_ACTIONS, 'spawn', 'note', 'automation', 'calendar_event'] as const;

export const PARAMETER = section('One value that the model chooses.', {
  about: optional(is.text, 'What it is for.'),
  type: withDefault(is.oneOf('text', 'integer', 'number', 'path'), 'text', 'A path has to lie within read.'),
  values: optional(is.texts, 'The only values that it may have.'),
  pattern: optional(is.pattern, 'For text: a regular expression that all of it must match.'),
  maxChars: withDefault(is.whole(1, 4000), 200, 'For text: its greatest length.'),
  min: withDefault(is.nonNegative, 0, 'For a number: the least.'),
  max: limit(is.nonNegative, 'For a number: the most.'),
  default: optional(is.anyText, 'Its value when the model gives none.', 'the model must give one'),
});

export type Parameter = ValueOf<typeof PARAMETER>;

/** The same for an agent loop and for the executive. */
export const CONDUCT = section('What a model may see and ask for, and how far it may go.', {
  read: optional(is.texts, 'The folders and files that it may read and search.'),
  commands: optional(
    is.mapOf(is.argumentList),
    'Commands that it may run to look at things, each a name and an argument list.',
  ),
  parameters: byNameAlone(
    named('What the model may fill in, where a command has {NAME}.', suchAs('{ type: integer }', PARAMETER)),
  ),
  ledgers: withDefault(is.flag, true, 'Whether it may query jobs, runs, actions and job output.'),
  skills: optional(is.texts, 'The skills that it may load.'),
  connectors: named(
    'Outside systems and the real names in them, so that proposals name what exists.',
    section('One outside system.', {
      about: optional(is.text, 'What the system is.'),
      names: optional(is.texts, 'The names of its channels, repositories, containers or the like.'),
      command: optional(is.argumentList, 'An argument list that prints those names, one a line.'),
      read: optional(is.texts, 'For an MCP server of this name under connectors: the tools that only read.'),
    }),
  ),
  actions: assumed(
    is.listOf(is.oneOf(...PROPOSABLE)),
    [...USUAL_ACTIONS],
    'The kinds of action that it may propose.',
    'all but spawn, note, automation and calendar_event',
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
  reportToIssue: withDefault(is.flag, false, 'Whether each report is proposed as a comment on that issue.'),
  ...CONDUCT.keys,
  ...RUN_KEYS,
  timeoutSeconds: withDefault(RUN_KEYS.timeoutSeconds, LOOP_DEFAULTS.timeoutSeconds, 'How long a run may take.'),
  maxOutputTokens: withDefault(
    RUN_KEYS.maxOutputTokens,
    LOOP_DEFAULTS.maxOutputTokens,
    "The cap on each of the model's replies.",
  ),
});

export type FrontMatter = ValueOf<typeof FRONT_MATTER>;
export type Conduct = ValueOf<typeof CONDUCT>;

export const PLACEHOLDER = /\{([\w-]+)\}/g;

/** Braces around any other word are the command's own, as in `jq {name}`. */
export const parametersIn = (words: readonly string[], parameters: Conduct['parameters'] = {}): string[] =>
  Object.keys(parameters).filter((name) => words.some((word) => word.includes(`{${name}}`)));

/** These run their options or their first operand as a program. */
const INTERPRETER = /(^|\/)((ba|da|z|k|c|tc|fi|a)?sh|(python|perl|ruby|php|lua)[\d.]*|node|[gm]?awk|sed|osascript)$/;

/** These join their words, and give that to a shell. */
const JOINER = /(^|\/)(ssh|su|runuser|watch|script|parallel)$/;

/** These start a program that comes later among their words. */
const STARTER =
  /(^|\/)(env|sudo|doas|g?timeout|time|nice|ionice|nohup|setsid|stdbuf|flock|xargs|chroot|nsenter|unshare|busybox|sshpass|npx|uvx|systemd-run|-?exec|run)$/;

/** The words of a command that something would run, as far as the usual programs go. */
function codeIn(argv: readonly string[]): string[] {
  const run = argv.flatMap((word, i) => {
    const rest = argv.slice(i + 1);
    // In `kubectl describe node NAME` and `journalctl -u ssh`, such a word is only a name.
    const isStarted = i === 0 || argv.slice(0, i).some((each) => each === '--' || STARTER.test(each));
    if (!isStarted && !rest.some((each) => /^(-[a-z]*c|-e|--eval(=.*)?)$/.test(each))) return [];
    if (JOINER.test(word)) return rest;
    // In `sh -c SCRIPT sh ARGUMENT`, the second is only the script's name.
    const isName = /^-\w*c$/.test(argv[i - 2] ?? '') && !rest[0]?.startsWith('-');
    if (!INTERPRETER.test(word) || isName) return [];
    const operand = rest.findIndex((each, n) => !/^[-+]/.test(each) && !/^[-+](\w*o|[OvFWX])$/.test(rest[n - 1] ?? ''));
    return rest.filter((_each, n) => n <= operand || operand < 0 || rest[n - 1] === '-e');
  });
  return [argv[0] ?? '', ...run];
}

/** `within` is where these keys are in their file. */
export function parameterMistakes({ commands = {}, parameters = {} }: Conduct, ...within: string[]): Mistake[] {
  const mistake = (path: string[], flaw: string): Mistake => ({
    path: [...within, ...path],
    message: `${[...within, ...path].join('.')} ${flaw}`,
  });
  const used = parametersIn(Object.values(commands).flat(), parameters);
  const ofParameters = Object.entries(parameters).flatMap(([name, parameter]) => {
    const { type = PARAMETER.defaults.type, values, min = 0, max = Infinity } = parameter;
    const fitting = values
      ? []
      : ({ text: ['pattern', 'maxChars'], path: [] as string[] }[type as 'text'] ?? ['min', 'max']);
    const stray = ['pattern', 'maxChars', 'min', 'max'].find((key) => key in parameter && !fitting.includes(key));
    const flaw = [
      !/^[\w-]+$/.test(name) && 'cannot name a parameter. Use letters, digits, dashes and underscores.',
      !used.includes(name) && `is in no command. Write "{${name}}" there, with the quotes.`,
      stray && `has ${stray}, which does not go with ${values ? 'values' : `the type ${type}`}.`,
      min > max && 'has a min above its max.',
    ].find(Boolean);
    return flaw ? mistake(['parameters', name], flaw) : [];
  });
  // A number or one of the operator's own words cannot change what a script does.
  const isFree = (name: string): boolean =>
    !parameters[name]?.values && ['text', 'path'].includes(parameters[name]?.type ?? PARAMETER.defaults.type);
  const ofCommands = Object.entries(commands).flatMap(([command, argv]) => {
    const name = parametersIn(argv.slice(0, 1), parameters)[0] ?? parametersIn(codeIn(argv), parameters).find(isFree);
    const fix = `Pass it as an argument, as in [sh, -c, 'grep -- "$1" app.log', sh, "{${name}}"].`;
    return name ? mistake(['commands', command], `has {${name}} where it would be run as code. ${fix}`) : [];
  });
  return [...ofParameters, ...ofCommands];
}
