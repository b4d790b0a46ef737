import { dirname } from 'node:path';
import { type Document, isMap, isNode, isScalar, isSeq } from 'yaml';
import type * as z from 'zod/mini';
import { usageError } from '../base/errors.ts';
import { isJobName, JOB_NAME_RULE } from '../base/job-name.ts';
import { didYouMean } from '../base/suggest.ts';
import { oneLine } from '../base/text.ts';
import { equilibriumGateConflicts } from '../features/equilibrium/config.ts';
import type { Features } from './features.ts';
import { oddSpaceHint, readYaml } from './read-yaml.ts';
import { type Config, configSchema } from './schema.ts';
import { CONFIG_SHAPE, notASetting, type Shape } from './shape.ts';

type Path = readonly PropertyKey[];
export type Mistake = { path: Path; message: string };

/** `place` is `file:line`. */
export type Placed = Mistake & { place: string };

const MOST_MISTAKES_SHOWN = 10;

/** The settings that a text holds, or else every mistake in it, in the order of its lines. */
export function checkSettings<T>(
  source: string,
  file: string,
  { schema, shape }: { schema: z.ZodMiniType<T>; shape: Shape },
  conflictsIn: (settings: T) => Mistake[],
): T | Placed[] {
  const { document, data, at } = readYaml(source, file, shape);
  const result = schema.safeParse(data, { reportInput: true });
  const mistakes = result.success
    ? conflictsIn(result.data)
    : result.error.issues.flatMap((issue) => explain(issue, shape));
  if (result.success && mistakes.length === 0) return result.data;
  return mistakes
    .map((mistake) => ({ ...mistake, offset: offsetOf(document, mistake.path) }))
    .sort((a, b) => a.offset - b.offset)
    .map(({ path, offset, message }) => ({
      path,
      place: at(offset),
      message: oneLine(message) + oddSpaceHint(source, offset),
    }));
}

export const checkConfig = (source: string, file: string, { loops, jobs }: Features): Config | Placed[] =>
  checkSettings(source, file, { schema: configSchema, shape: CONFIG_SHAPE }, (config) =>
    conflicts(config, [...Object.keys(loops), ...jobs.flatMap(({ names }) => names?.(dirname(file)) ?? [])]),
  );

export const listMistakes = (mistakes: readonly Placed[]): string =>
  mistakes
    .slice(0, MOST_MISTAKES_SHOWN)
    .map(({ place, message }) => `${place}: ${message}`)
    .join('\n');

/** Reads a config's text. Every mistake in it is reported as `file:line: cause`. */
export function parseConfig(source: string, file: string, features: Features): Config {
  const result = checkConfig(source, file, features);
  if (Array.isArray(result)) throw usageError(listMistakes(result));
  return result;
}

function explain(issue: z.core.$ZodIssue, shape: Shape): Mistake[] {
  const name = (path: Path): string => path.filter((key) => typeof key === 'string').join('.') || 'The config';
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.map((key) => ({ path: [...issue.path, key], message: notASetting(issue.path, key, shape) }));
  }
  if (issue.input === undefined) return [{ path: issue.path, message: `${name(issue.path)} is missing.` }];
  const expected = issue.code === 'custom' ? issue.message : 'a mapping of "key: value" lines';
  const given = oneLine(JSON.stringify(issue.input), 60);
  return [{ path: issue.path, message: `${name(issue.path)} must be ${expected}, not ${given}.` }];
}

/** Mistakes that no single value shows. */
function conflicts(config: Config, otherJobs: readonly string[]): Mistake[] {
  const mistakes: Mistake[] = Object.keys(config.jobs ?? {})
    .filter((name) => !isJobName(name))
    .map((name) => ({ path: ['jobs', name], message: `"${name}" cannot name a job. Use ${JOB_NAME_RULE}.` }));
  const jobs = config.jobs ?? {};
  for (const [name, { after = [] }] of Object.entries(jobs)) {
    const path = ['jobs', name, 'after'];
    const known = [...Object.keys(jobs), ...otherJobs];
    const unknown = after.find((other) => !known.includes(other));
    if (unknown)
      mistakes.push({
        path,
        message: `jobs.${name}.after names ${unknown}, which is not a job.${didYouMean(unknown, known)}`,
      });
    const upstream = new Set(after);
    for (const other of upstream) for (const further of jobs[other]?.after ?? []) upstream.add(further);
    if (upstream.has(name))
      mistakes.push({ path, message: `jobs.${name}.after leads back to ${name}, so it could never run.` });
  }
  const { format, webhook = '', chatId } = config.notify ?? {};
  if ((format === 'telegram' || webhook.includes('//api.telegram.org/')) && !chatId && !webhook.includes('chat_id=')) {
    mistakes.push({ path: ['notify', 'webhook'], message: 'notify.chatId is missing, and Telegram needs it.' });
  }
  mistakes.push(...equilibriumGateConflicts(config.equilibrium?.gates, config.trust?.domains));
  const host = config.hosts?.openclaw;
  if (host && (host.command === undefined) === (host.dir === undefined)) {
    mistakes.push({ path: ['hosts', 'openclaw'], message: 'hosts.openclaw takes either command or dir.' });
  }
  return mistakes;
}

/** Where the deepest part of `path` that the document has begins. */
function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const key of path) {
    const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && item.key.value === key) : undefined;
    const start = pair ? pair.key : isSeq(node) ? node.items[Number(key)] : undefined;
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
    node = pair ? pair.value : start;
  }
  return offset;
}
