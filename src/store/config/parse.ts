import { dirname } from 'node:path';
import {
  type Alias,
  CST,
  type Document,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  parseDocument,
  visit,
} from 'yaml';
import type * as z from 'zod/mini';
import { BUILTIN_LOOPS } from '../builtin-loops.ts';
import { messageOf, usageError } from '../errors.ts';
import { isJobName, JOB_NAME_RULE } from '../job-name.ts';
import { loopNames } from '../loops-folder.ts';
import { didYouMean } from '../suggest.ts';
import { isRecord, oneLine } from '../text.ts';
import { type Excess, excessIn, expansionIn } from '../yaml-limits.ts';
import { gateConflicts } from './keys/equilibrium.ts';
import { type Config, configSchema } from './schema.ts';
import { CONFIG_SHAPE, keysAt, notASetting, type Shape } from './shape.ts';
import { NO_VALUE } from './tree.ts';

type Path = readonly PropertyKey[];
export type Mistake = { path: Path; message: string };

/** `place` is `file:line`. */
export type Placed = Mistake & { place: string };

const MOST_MISTAKES_SHOWN = 10;

type Yaml = { document: Document.Parsed; data: unknown; hasAliases: boolean; at: (offset: number) => string };

/** A config's text as a document and as plain data, whatever settings it holds. */
export function readYaml(source: string, file: string, shape = CONFIG_SHAPE): Yaml {
  function refuse(excess: Excess | undefined): void {
    if (!excess) return;
    const line = source.slice(0, excess.offset).split('\n').length;
    throw usageError(`${file}:${line}: this ${excess.cause}, which is the most.`);
  }
  refuse(excessIn(source, { CST, Lexer, Parser }));
  const lines = new LineCounter();
  // The failsafe schema keeps each scalar as it was typed: `[chmod, 0755]` must not become `chmod 755`.
  const document = parseDocument(source, {
    lineCounter: lines,
    prettyErrors: false,
    schema: 'failsafe',
    merge: true,
    logLevel: 'error',
  });
  const at = (offset: number): string => `${file}:${lines.linePos(offset).line}`;

  const [syntax] = [...document.errors, ...document.warnings];
  if (syntax) {
    const cause = syntax.code === 'MULTIPLE_DOCS' ? 'A second document starts here. Remove this line' : syntax.message;
    throw usageError(`${at(syntax.pos[0])}: ${oneLine(cause)}.${syntaxHint(source, syntax.pos[0])}`);
  }
  refuse(expansionIn(document));
  const aliases: Alias[] = [];
  visit(document, {
    Alias(_role, alias, ancestors) {
      aliases.push(alias);
      if (!ancestors.some((node) => isNode(node) && node.anchor === alias.source)) return;
      throw usageError(`${at(alias.range?.[0] ?? 0)}: *${alias.source} is inside the value that it names.`);
    },
  });

  try {
    return { document, data: toData(document, shape), hasAliases: aliases.length > 0, at };
  } catch (error) {
    // The library does not say where. It is an alias that names nothing, or else too many of them, or a bad merge.
    const unknown = aliases.find((alias) => messageOf(error).endsWith(`: ${alias.source}`));
    const offset = (unknown ?? aliases[0])?.range?.[0] ?? Math.max(0, source.indexOf('<<:'));
    throw usageError(`${at(offset)}: ${oneLine(messageOf(error))}.${unknown ? syntaxHint(source, offset) : ''}`);
  }
}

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

export const checkConfig = (source: string, file: string): Config | Placed[] =>
  checkSettings(source, file, { schema: configSchema, shape: CONFIG_SHAPE }, (config) =>
    conflicts(config, loopNames(dirname(file))),
  );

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

/** YAML's own messages name the rule that was broken. These name what the person did. */
const HINTS: [line: RegExp, hint: string][] = [
  [/^\s*```/, 'Remove the Markdown fence around the config.'],
  [/^ *\t/, 'Indent with spaces.'],
  [/:\s+[*@%`!]|:\s.*:\s/, 'Put quotes around a value that starts with *, @, %, ` or !, or holds ": ".'],
  [/:\s+(\[.*\]|\{.*\}|".*"|'.*')\s*[^\s#]/, 'Put single quotes around the whole value.'],
  [/^\s*[\w.-]+:[^\s/]/, 'Put a space after the colon.'],
];

const lineAt = (source: string, offset: number): string =>
  source.slice(source.slice(0, offset).lastIndexOf('\n') + 1).split('\n', 1)[0] ?? '';

/** A space copied from a web page looks like any other, but YAML takes it for a letter. */
function oddSpaceHint(source: string, offset: number): string {
  const odd = /^[^:]*?:?([\u00a0\u2000-\u200b\u202f\u3000\ufeff])/.exec(lineAt(source, offset))?.[1];
  const code = odd?.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0');
  return code ? ` This line has a special space (U+${code}). Type an ordinary one.` : '';
}

function syntaxHint(source: string, offset: number): string {
  const hint = HINTS.find(([line]) => line.test(lineAt(source, offset)))?.[1];
  return oddSpaceHint(source, offset) || (hint ? ` ${hint}` : '');
}

/** The document as plain data. A key with no value is left out, except that `digest:` still declares a job. */
function toData(document: Document, shape: Shape): unknown {
  visit(document, {
    Scalar(role, node) {
      if (role !== 'key' && node.type === 'PLAIN' && NO_VALUE.test(String(node.value))) node.value = null;
    },
  });
  const tidy = (node: unknown, path: Path): unknown => {
    if (!isRecord(node)) return node;
    const entries = Object.entries(node).flatMap(([key, child]) => {
      if (child !== null) return [[key, tidy(child, [...path, key])]];
      const isSetting = keysAt(path, shape)?.includes(key) ?? path.join() !== 'jobs';
      return isSetting ? [] : [[key, {}]];
    });
    return Object.fromEntries(entries);
  };
  return tidy(document.toJS({ maxAliasCount: 1000 }) ?? {}, []);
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
function conflicts(config: Config, loops: readonly string[]): Mistake[] {
  const mistakes: Mistake[] = Object.keys(config.jobs ?? {})
    .filter((name) => !isJobName(name))
    .map((name) => ({ path: ['jobs', name], message: `"${name}" cannot name a job. Use ${JOB_NAME_RULE}.` }));
  const jobs = config.jobs ?? {};
  for (const [name, { after = [] }] of Object.entries(jobs)) {
    const path = ['jobs', name, 'after'];
    const known = [...Object.keys(jobs), ...Object.keys(BUILTIN_LOOPS), ...loops];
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
  mistakes.push(...gateConflicts(config.equilibrium?.gates, config.trust?.domains));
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
