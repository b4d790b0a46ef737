// Setting or removing one key, in a config that may have mistakes elsewhere.
import { isDeepStrictEqual } from 'node:util';
import { usageError } from '../../base/errors.ts';
import { didYouMean } from '../../base/suggest.ts';
import { shellWord } from '../../base/text.ts';
import { doubtsIn } from '../doubts.ts';
import { checkConfig, listMistakes, type Placed } from '../parse.ts';
import { readYaml } from '../read-yaml.ts';
import type { Config, ConfigSchema } from '../schema.ts';
import { entriesOf, isWithin, type KeyPath, leavesOf, valueAt } from '../tree.ts';
import { editConfigText, rewriteConfig, type Target } from './edit.ts';
import { readKey, readValue } from './typed-key.ts';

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
function surprises(path: KeyPath, was: unknown, is: unknown): string[] {
  const differs = (leaf: KeyPath): boolean => !isDeepStrictEqual(valueAt(was, leaf), valueAt(is, leaf));
  const others = [...leavesOf(was), ...leavesOf(is)]
    .filter((leaf) => !isWithin(leaf, path) && !isWithin(path, leaf) && differs(leaf))
    .map((leaf) => leaf.join('.'));
  const jobs = entriesOf(valueAt(was, ['jobs'])).map(([name]) => name);
  const job = path[0] === 'jobs' && valueAt(is, path) !== undefined ? path[1] : undefined;
  const nearJob = job !== undefined && !jobs.includes(job) && didYouMean(job, jobs);
  return [
    ...(nearJob ? [`${job} is a new job.${nearJob}`] : []),
    ...(others.length > 0 ? [`Through an anchor, this also changes ${[...new Set(others)].join(', ')}.`] : []),
  ];
}

/** Sets a key to the value that `text` spells, or without `text` removes it. */
export function setKey(workspace: Target, schema: ConfigSchema, key: string, text?: string): KeyChange {
  const { before, after, ...change } = rewriteConfig(workspace, (source, file) => {
    const was = readYaml(source, file, schema).data;
    const path = readKey(schema, key, was, text === undefined ? 'removal' : /^\s*\{/.test(text) ? 'mapping' : 'value');
    const value = text === undefined ? undefined : readValue(schema, text, path);
    const edited = editConfigText(source, [{ path, value }], file, schema);
    const { settings: config, mistakes: left } = checkConfig(edited, file, schema);
    refuseNewMistakes(file, path, checkConfig(source, file, schema).mistakes, left);
    const warnings = [...surprises(path, was, readYaml(edited, file, schema).data), ...doubtsIn(edited, file, schema)];
    if (left.length > 0) warnings.push(`The config still has a mistake:\n${listMistakes(left)}`);
    return { after: edited, path, old: valueAt(was, path), value, config, warnings };
  });
  return { ...change, changed: after !== before };
}
