import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import type * as z from 'zod/mini';
import { BUILTIN_LOOPS } from '../builtin-loops.ts';
import { messageOf, usageError } from '../errors.ts';
import { isJobName, JOB_NAME_RULE } from '../job-name.ts';
import { didYouMean } from '../suggest.ts';
import { isRecord, oneLine } from '../text.ts';
import { type Config, configSchema } from './schema.ts';

type Path = readonly PropertyKey[];
type Mistake = { path: Path; message: string };

/** `place` is `file:line`. */
export type Placed = Mistake & { place: string };

const MOST_MISTAKES_SHOWN = 10;

/** A plain scalar that stands for no value. */
export const NO_VALUE = /^(|~|null)$/i;

type Yaml = { document: Document.Parsed; data: unknown; at: (offset: number) => string };

/** A config's text as a document and as plain data, whatever settings it holds. */
export function readYaml(source: string, file: string): Yaml {
  const lines = new LineCounter();
  // The failsafe schema keeps each scalar as it was typed: `[chmod, 0755]` must not become `chmod 755`.
  const document = parseDocument(source, { lineCounter: lines, prettyErrors: false, schema: 'failsafe', merge: true });
  const at = (offset: number): string => `${file}:${lines.linePos(offset).line}`;

  const [syntax] = [...document.errors, ...document.warnings];
  if (syntax) throw usageError(`${at(syntax.pos[0])}: ${oneLine(syntax.message)}.${syntaxHint(source, syntax.pos[0])}`);

  try {
    return { document, data: toData(document), at };
  } catch (error) {
    const alias = Math.max(0, source.search(/(?<=[:-]\s+)\*/));
    throw usageError(`${at(alias)}: ${oneLine(messageOf(error))}.${syntaxHint(source, alias)}`);
  }
}

/** The config that a text holds, or else every mistake in it, in the order of its lines. */
export function checkConfig(source: string, file: string): Config | Placed[] {
  const { document, data, at } = readYaml(source, file);
  const result = configSchema.safeParse(data, { reportInput: true });
  const mistakes = result.success ? conflicts(result.data) : result.error.issues.flatMap(explain);
  if (result.success && mistakes.length === 0) return result.data;
  return mistakes
    .map((mistake) => ({ ...mistake, offset: offsetOf(document, mistake.path) }))
    .sort((a, b) => a.offset - b.offset)
    .map(({ path, offset, message }) => ({ path, place: at(offset), message: oneLine(message) }));
}

export const listMistakes = (mistakes: readonly Placed[]): string =>
  mistakes
    .slice(0, MOST_MISTAKES_SHOWN)
    .map(({ place, message }) => `${place}: ${message}`)
    .join('\n');

/** Reads a config's text. Every mistake in it is reported as `file:line: cause`. */
export function parseConfig(source: string, file: string): Config {
  const result = checkConfig(source, file);
  if (Array.isArray(result)) throw usageError(listMistakes(result));
  return result;
}

function syntaxHint(source: string, offset: number): string {
  const line = source.slice(source.lastIndexOf('\n', offset - 1) + 1).split('\n', 1)[0] ?? '';
  return /:\s+[*@]|:\s.*:\s/.test(line) ? ' Put quotes around a value that starts with * or @, or holds ": ".' : '';
}

/** The document as plain data. A key with no value is left out, except that `digest:` still declares a job. */
function toData(document: Document): unknown {
  visit(document, {
    Scalar(role, node) {
      if (role !== 'key' && node.type === 'PLAIN' && NO_VALUE.test(String(node.value))) node.value = null;
    },
  });
  const tidy = (node: unknown, path: Path): unknown => {
    if (!isRecord(node)) return node;
    const entries = Object.entries(node).flatMap(([key, child]) => {
      if (child !== null) return [[key, tidy(child, [...path, key])]];
      const isSetting = keysAt(path)?.includes(key) ?? path.join() !== 'jobs';
      return isSetting ? [] : [[key, {}]];
    });
    return Object.fromEntries(entries);
  };
  return tidy(document.toJS({ maxAliasCount: 1000 }) ?? {}, []);
}

/** The keys that the mapping at `path` takes, or undefined where the operator chooses them. */
function keysAt(path: Path): string[] | undefined {
  type Definition = { innerType?: z.ZodMiniType; valueType?: z.ZodMiniType; shape?: Record<string, z.ZodMiniType> };
  const definition = (schema: z.ZodMiniType | undefined): Definition => {
    const found = (schema?.def ?? {}) as Definition;
    return found.innerType ? definition(found.innerType) : found;
  };
  const { shape } = path.reduce<Definition>(
    (parent, key) => definition(parent.valueType ?? parent.shape?.[String(key)]),
    definition(configSchema),
  );
  return shape && Object.keys(shape);
}

function explain(issue: z.core.$ZodIssue): Mistake[] {
  const name = (path: Path): string => path.filter((key) => typeof key === 'string').join('.') || 'The config';
  if (issue.code === 'unrecognized_keys') {
    const valid = keysAt(issue.path) ?? [];
    return issue.keys.map((key) => {
      const path = [...issue.path, key];
      const hint = didYouMean(key, valid) || ` The settings here are ${valid.join(', ')}.`;
      return { path, message: `${name(path)} is not a setting.${hint}` };
    });
  }
  if (issue.input === undefined) return [{ path: issue.path, message: `${name(issue.path)} is missing.` }];
  const expected = issue.code === 'custom' ? issue.message : 'a mapping of "key: value" lines';
  const given = oneLine(JSON.stringify(issue.input), 60);
  return [{ path: issue.path, message: `${name(issue.path)} must be ${expected}, not ${given}.` }];
}

/** Mistakes that no single value shows. */
function conflicts(config: Config): Mistake[] {
  const mistakes: Mistake[] = Object.keys(config.jobs ?? {})
    .filter((name) => !isJobName(name))
    .map((name) => ({ path: ['jobs', name], message: `"${name}" cannot name a job. Use ${JOB_NAME_RULE}.` }));
  const jobs = config.jobs ?? {};
  for (const [name, { after = [] }] of Object.entries(jobs)) {
    const path = ['jobs', name, 'after'];
    const known = [...Object.keys(jobs), ...Object.keys(BUILTIN_LOOPS)];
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
