// Setting or removing one key, in a config that may have mistakes elsewhere.

import { isDeepStrictEqual } from 'node:util';
import { Problem, usageError } from '../../base/errors.ts';
import { didYouMean } from '../../base/suggest.ts';
import { oneLine, shellWord } from '../../base/text.ts';
import { doubtsIn } from '../doubts.ts';
import { keepLastGood, LAST_GOOD_FILE } from '../load.ts';
import { checkConfig, listMistakes, notASetting, type Placed } from '../parse.ts';
import { isCommand, readYaml } from '../read-yaml.ts';
import type { Config, ConfigSchema } from '../schema.ts';
import { entriesOf, isWithin, type KeyPath, leavesOf, type Shape, shapeAt, valueAt, withValue } from '../shape.ts';
import { statePath } from '../workspace.ts';
import { type ConfigChange, editConfigText, rewriteConfig, type Target } from './edit.ts';

export type KeyChange = {
  file: string;
  path: KeyPath;
  /** As written in the file, so numbers are text. */
  old: unknown;
  value: unknown;
  changed: boolean;
  /** Undefined while the file still has a mistake. */
  config: Config | undefined;
  warnings: string[];
};

/** A file with two mistakes has to be mended one at a time, so only those that this change brings stop it. */
function refuseNewMistakes(file: string, path: KeyPath, earlier: Placed[], now: Placed[]): void {
  const parent = path.slice(0, -1);
  const brought = now.filter((mistake) => {
    if (earlier.length === 0 || isWithin(mistake.path, path) || isWithin(path, mistake.path)) return true;
    const isNew = !earlier.some((old) => old.kind === mistake.kind && isDeepStrictEqual(old.path, mistake.path));
    return isNew && isWithin(mistake.path, parent) && (mistake.kind === 'missing' || mistake.kind === 'needed');
  });
  if (brought.length === 0) return;
  const needsOthers = brought.some(({ kind }) => kind === 'missing' || kind === 'either');
  const hint = ` To set its keys together: loopkeeper config set ${shellWord(parent.join('.'))} '{ KEY: VALUE, … }'`;
  throw usageError(
    [...brought.map(({ message }) => message), `${file} was not changed.${needsOthers ? hint : ''}`].join('\n'),
  );
}

/** What the operator may not have meant. */
function surprises(path: KeyPath, was: unknown, is: unknown, hasAliases: boolean): string[] {
  const differs = (leaf: KeyPath): boolean => !isDeepStrictEqual(valueAt(was, leaf), valueAt(is, leaf));
  const others = (hasAliases ? [...leavesOf(was), ...leavesOf(is)] : [])
    .filter((leaf) => !isWithin(leaf, path) && !isWithin(path, leaf) && differs(leaf))
    .map((leaf) => leaf.join('.'));
  const jobs = entriesOf(valueAt(was, ['jobs'])).map(([name]) => name);
  const job = path[0] === 'jobs' && valueAt(is, path) !== undefined ? path[1] : undefined;
  const nearJob = job !== undefined && !jobs.includes(job) && didYouMean(job, jobs);
  return [
    ...(nearJob
      ? [`${job} is a new job.${nearJob} To take it out: loopkeeper config unset ${shellWord(`jobs.${job}`)}`]
      : []),
    ...(others.length > 0 ? [`Through an anchor, this also changes ${[...new Set(others)].join(', ')}.`] : []),
  ];
}

/** A key that is set under `sandbox: false` makes a mapping of it, which has to go on saying the same. */
function keptSwitch(schema: ConfigSchema, data: unknown, path: KeyPath): ConfigChange | undefined {
  const parent = path.slice(0, -1);
  const [shape, enabled] = [shapeAt(schema, parent), valueAt(data, parent)];
  const isSwitch = shape?.is === 'section' && shape.switchable && typeof enabled === 'string';
  return isSwitch ? { path: parent, value: { enabled } } : undefined;
}

/** Sets a key to the value that `text` spells, or without `text` removes it. */
export function setKey(workspace: Target, schema: ConfigSchema, key: string, text?: string): KeyChange {
  const { before, after, ...change } = rewriteConfig(workspace, (source, file) => {
    const { data, hasAliases } = readYaml(source, file, schema);
    const path = readKey(schema, key, data, text === undefined ? 'removal' : /^\s*\{/.test(text) ? 'mapping' : 'value');
    const value = text === undefined ? undefined : readValue(schema, text, path);
    const kept = value === undefined ? undefined : keptSwitch(schema, data, path);
    const was = kept ? withValue(data, kept.path, kept.value) : data;
    const edited = editConfigText(source, [...(kept ? [kept] : []), { path, value }], file, schema);
    const { settings: config, mistakes: left } = checkConfig(edited, file, schema);
    if (left.length > 0) refuseNewMistakes(file, path, checkConfig(source, file, schema).mistakes, left);
    const warnings = [
      ...surprises(path, was, readYaml(edited, file, schema).data, hasAliases),
      ...doubtsIn(edited, file, schema),
    ];
    if (left.length > 0) warnings.push(`The config still has a mistake:\n${listMistakes(left)}`);
    return { after: edited, path, old: valueAt(was, path), value, config, warnings };
  });
  const changed = after !== before;
  // It has just been checked, and its doubts are among the warnings.
  if (changed && change.config && !workspace.dryRun)
    keepLastGood(statePath(workspace, LAST_GOOD_FILE), after, change.config);
  return { ...change, changed };
}

// A key and a value as they are typed on a command line.

const MOST_WORDS = 50;

/** Every way to read the words as a path: where the operator chooses a name, it may hold dots. Short names first. */
function readings(root: Shape, words: readonly string[], path: KeyPath = []): KeyPath[] {
  if (words.length === 0) return [path];
  const most = shapeAt(root, path)?.is === 'named' ? words.length : 1;
  return words
    .slice(0, most)
    .flatMap((_, i) => readings(root, words.slice(i + 1), [...path, words.slice(0, i + 1).join('.')]));
}

/** What is to be removed need not be a setting, or no typo could be. Only a mapping can go to a new dotted name. */
type Use = 'value' | 'mapping' | 'removal';

/** The path that a dotted key means in `data`. A name that is there wins over a new one. */
export function readKey(root: Shape, key: string, data: unknown, use: Use = 'value'): KeyPath {
  if (key.split('.').length > MOST_WORDS || !/^[^.]+(\.[^.]+)*$/.test(key)) {
    throw usageError(`"${oneLine(key, 100)}" is not a key. Write one like jobs.digest.timeoutSeconds.`);
  }
  const all = readings(root, key.split('.'));
  const depth = (path: KeyPath, has: (part: KeyPath) => unknown): number =>
    path.filter((_, i) => has(path.slice(0, i + 1)) !== undefined).length;
  const given = (part: KeyPath): unknown => valueAt(data, part);
  const present = (path: KeyPath): string => path.slice(0, depth(path, given)).join('.');
  const isThere = (path: KeyPath): boolean => valueAt(data, path) !== undefined;
  const likeliest = all.toSorted((a, b) => present(b).length - present(a).length);

  // `jobs.digest.timeoutSecond` is a misspelt setting, not a new job with a dot in its name.
  const swallowsSetting = (path: KeyPath): boolean =>
    use !== 'mapping' && shapeAt(root, path)?.is === 'section' && all.some((other) => other.length > path.length);
  const found = likeliest.find((path) =>
    isThere(path) ? use === 'removal' || shapeAt(root, path) : shapeAt(root, path) && !swallowsSetting(path),
  );
  if (found) return found;
  const [nearest = []] = likeliest;
  const known = depth(nearest, (part) => shapeAt(root, part));
  throw usageError(oneLine(notASetting(root, nearest.slice(0, known), nearest[known] ?? ''), 1000));
}

/** Text is taken as it is, so a command needs no YAML quoting. Only where a key takes one is `[…]` or `{…}` read. */
export function readValue(root: Shape, text: string, path: KeyPath): unknown {
  const shape = shapeAt(root, path);
  const takesList = shape?.is === 'list' || (shape?.is === 'value' && isCommand(shape.form));
  // `[ -f x ]` and `[[ … ]]` are the shell's.
  const isList = takesList && /^\[(?!\[|\s+[-!]).*\]$/s.test(text.trim());
  if (!isList && shape?.is !== 'section' && shape?.is !== 'named') return text;
  try {
    return text.trim() === '' ? text : readYaml(text, 'VALUE', root).data;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    // A regular expression such as `[Ee]rror [0-9]` only looks like a list.
    if (isList && !text.includes(',')) return text;
    throw usageError(`The value for ${path.join('.')} is not YAML: ${error.message.replace(/^VALUE:\d+: /, '')}`);
  }
}
