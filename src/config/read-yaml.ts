// A config's text as YAML, with a message that a person can act on for each way in which it may fail to be.
import {
  type Alias,
  Composer,
  CST,
  type Document,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  parseDocument,
  type Scalar,
  visit,
  type YAMLError,
} from 'yaml';
import { messageOf, usageError } from '../base/errors.ts';
import { isRecord, lineAt, oneLine } from '../base/text.ts';
import { type Excess, expansionIn, tokensWithin } from '../base/yaml-limits.ts';
import {
  childOf,
  type Form,
  type KeyPath,
  keysAt,
  NO_VALUE,
  type Shape,
  shapeAt,
  valueAt,
  withValue,
} from './shape.ts';

export type Yaml = { document: Document.Parsed; data: unknown; hasAliases: boolean; at: (offset: number) => string };

type Read = { source: string; file: string; shape: Shape; yaml: Yaml };

/** An edit asks many questions of the text before it and of the text after it, and parsing is most of its cost. */
let recent: Read[] = [];

/**
 * A config's text as a document and as plain data, whatever settings it holds. Both are shared, so change neither. The
 * document is good until a text is read that differs in one value.
 */
export function readYaml(source: string, file: string, shape: Shape): Yaml {
  const alike = recent.filter((each) => each.file === file && each.shape === shape);
  const known = alike.find((each) => each.source === source) ?? alike.find((each) => retype(each, source));
  const read = known ?? { source, file, shape, yaml: parseYaml(source, file, shape) };
  recent = [read, ...recent.filter((each) => each !== read)].slice(0, 2);
  return read.yaml;
}

/** The last value that starts at or before an offset, and the keys that lead to it. */
function scalarAround(node: unknown, offset: number, path: KeyPath = []): { node?: Scalar; path: KeyPath } {
  if (!isCollection(node)) return { node: isScalar(node) ? node : undefined, path };
  const valueIn = (item: unknown): unknown => (isPair(item) ? item.value : item);
  const begins = (value: unknown): boolean => isNode(value) && (value.range?.[0] ?? Infinity) <= offset;
  const item = node.items.findLast((each) => begins(valueIn(each)));
  return scalarAround(valueIn(item), offset, [
    ...path,
    isPair(item) && isScalar(item.key) ? String(item.key.value) : '',
  ]);
}

/** A number or a bare word. One in place of another cannot change how the text around it is read. */
const WORD = /^\w[\w.]*$/;

/** Brings `read` up to `source` if all that differs is one such value, as after most edits. False if it is not. */
function retype(read: Read, source: string): boolean {
  const { source: old, file, shape, yaml } = read;
  const { document, hasAliases } = yaml;
  let at = 0;
  while (at < old.length && old[at] === source[at]) at += 1;
  const { node, path } = scalarAround(document.contents, at);
  if (hasAliases || node?.type !== 'PLAIN' || !node.range) return false;
  const [[start, end], growth] = [node.range, source.length - old.length];
  const [was, word] = [old.slice(start, end), source.slice(start, end + growth)];
  const areWords = [was, word].every((each) => WORD.test(each) && !NO_VALUE.test(each));
  if (!areWords || old.slice(0, start) + word + old.slice(end) !== source) return false;

  function shift(each: unknown): void {
    if (isPair(each)) for (const part of [each.key, each.value]) shift(part);
    if (!isNode(each) || !each.range || each.range[2] < end) return;
    for (const i of [0, 1, 2] as const) if (each.range[i] >= end) each.range[i] += growth;
    if (isCollection(each)) each.items.forEach(shift);
  }
  if (growth !== 0) shift(document.contents);
  [node.value, node.source, read.source] = [word, word, source];
  // Keys do not lead into a list, nor to what a merge brings in.
  const data = valueAt(yaml.data, path) === was ? withValue(yaml.data, path, word) : toData(document, shape);
  read.yaml = { ...yaml, data, at: (offset) => `${file}:${lineAt(source, offset)}` };
  return true;
}

/** The failsafe schema keeps each scalar as it was typed: `[chmod, 0755]` must not become `chmod 755`. */
const OPTIONS = { prettyErrors: false, schema: 'failsafe', merge: true, logLevel: 'error' } as const;

/** The library's own check compares every key with every other. Merge keys are symbols, so none repeats. */
function repeatsKey(node: unknown): boolean {
  if (isPair(node)) return repeatsKey(node.key) || repeatsKey(node.value);
  if (!isCollection(node)) return false;
  const keys = isMap(node) ? node.items.map(({ key }) => (isScalar(key) ? key.value : key)) : [];
  return new Set(keys).size < keys.length || node.items.some(repeatsKey);
}

function compose(source: string, tokens: CST.Token[]): Document.Parsed {
  const [document, another] = new Composer({ ...OPTIONS, uniqueKeys: false }).compose(tokens, true, source.length);
  const isSound = document && !another && document.errors.length === 0 && !repeatsKey(document.contents);
  // The slow way has all the mistakes, in their order.
  return isSound ? document : parseDocument(source, OPTIONS);
}

function parseYaml(source: string, file: string, shape: Shape): Yaml {
  function refuse(excess: Excess | undefined): void {
    if (excess) throw usageError(`${file}:${lineAt(source, excess.offset)}: this ${excess.cause}, which is the most.`);
  }
  const lines = new LineCounter();
  const { tokens, hasAliases, excess } = tokensWithin(source, { CST, Lexer, Parser }, lines.addNewLine);
  refuse(excess);
  const document = compose(source, tokens);
  const at = (offset: number): string => `${file}:${lines.linePos(offset).line}`;

  const [syntax] = [...document.errors, ...document.warnings];
  if (syntax) throw usageError(`${at(syntax.pos[0])}: ${syntaxCause(source, document, syntax)}`);
  refuse(expansionIn(document));
  const aliases: Alias[] = [];
  const anchors = new Set<string | undefined>();
  let unknown: Alias | undefined;
  if (hasAliases) {
    visit(document, {
      Value: (_role, { anchor }) => void anchors.add(anchor),
      Alias(_role, alias, ancestors) {
        aliases.push(alias);
        if (!anchors.has(alias.source)) unknown ??= alias;
        if (!ancestors.some((node) => isNode(node) && node.anchor === alias.source)) return;
        throw usageError(`${at(alias.range?.[0] ?? 0)}: *${alias.source} is inside the value that it names.`);
      },
    });
  }

  if (source.includes('#')) keepQuotedHashes(source, document, shape);
  try {
    return { document, data: toData(document, shape), hasAliases, at };
  } catch (error) {
    // The library does not say where. It is an alias that names nothing, or else too many of them, or a bad merge.
    const offset = (unknown ?? aliases[0])?.range?.[0] ?? Math.max(0, source.indexOf('<<:'));
    throw usageError(`${at(offset)}: ${oneLine(messageOf(error))}.${unknown ? syntaxHint(source, offset) : ''}`);
  }
}

/** A shell command up to the comment that the shell itself would see, or to a quote that is never closed. */
const UP_TO_COMMENT = /^(?:[^'"\\\s]+|\s(?!#)|\\.|'[^']*'|"(?:[^"\\]|\\.)*")*/s;

/** YAML ends `claude -p "Fix #12"` at the #, and leaves a quote open. No shell could run that, so it was meant whole. */
function keepQuotedHashes(source: string, document: Document, shape: Shape): void {
  for (const { form, node, end, within } of scalarsIn(document, shape)) {
    if (!isCommand(form) || within !== 'lines' || node?.type !== 'PLAIN' || !node.range) continue;
    const [cut, rest] = [String(node.value), restOfLine(source, end)];
    if (!/^\s+#/.test(rest)) continue;
    const whole = UP_TO_COMMENT.exec(cut + rest)?.[0] ?? '';
    const added = whole.trimEnd().length - cut.length;
    if (added <= 0 || /^['"]/.test((cut + rest).slice(whole.length))) continue;
    node.value = whole.trimEnd();
    node.range[1] += added;
  }
}

function syntaxCause(source: string, document: Document, { code, message, pos: [offset] }: YAMLError): string {
  if (code === 'MULTIPLE_DOCS') return 'A second document starts here. Remove this line.';
  const repeat = code === 'DUPLICATE_KEY' && repeatedKey(document, offset);
  return repeat
    ? `${oneLine(repeat.key, 80)} is already on line ${lineAt(source, repeat.first)}. Put what both say under one of them.`
    : `${oneLine(message)}.${syntaxHint(source, offset)}`;
}

/** The key that stands for the second time at `offset`, and where it stood first. */
function repeatedKey(document: Document, offset: number): { key: string; first: number } | undefined {
  let found: ReturnType<typeof repeatedKey>;
  visit(document, {
    Map(_role, { items }) {
      const keys = items.map(({ key }) => key).filter(isScalar);
      const again = keys.find(({ range }) => range?.[0] === offset);
      const first = again && keys.find(({ value }) => value === again.value);
      if (first?.range) found = { key: String(first.value), first: first.range[0] };
    },
  });
  return found;
}

/** YAML's own messages name the rule that was broken. These name what the person did. */
const HINTS: [line: RegExp, hint: string][] = [
  [/^\s*```/, 'Remove the Markdown fence around the config.'],
  [/^ *\t/, 'Indent with spaces.'],
  [/:\s+[*@%`!]|:\s.*:\s/, 'Put quotes around a value that starts with *, @, %, ` or !, or holds ": ".'],
  [/:\s+(\[.*\]|\{.*\}|".*"|'.*')\s*[^\s#]/, 'Put single quotes around the whole value.'],
  [/^\s*[\w.-]+:[^\s/]/, 'Put a space after the colon.'],
];

const rowAt = (source: string, offset: number): string =>
  source.slice(source.slice(0, offset).lastIndexOf('\n') + 1).split('\n', 1)[0] ?? '';

/** A space copied from a web page looks like any other, but YAML takes it for a letter. */
export function oddSpaceHint(source: string, offset: number): string {
  const odd = /^[^:]*?:?([\u00a0\u2000-\u200b\u202f\u3000\ufeff])/.exec(rowAt(source, offset))?.[1];
  const code = odd?.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0');
  return code ? ` This line has a special space (U+${code}). Type an ordinary one.` : '';
}

function syntaxHint(source: string, offset: number): string {
  const hint = HINTS.find(([line]) => line.test(rowAt(source, offset)))?.[1];
  return oddSpaceHint(source, offset) || (hint ? ` ${hint}` : '');
}

function nullEmptyValues(node: unknown): void {
  if (isScalar(node) && node.type === 'PLAIN' && NO_VALUE.test(String(node.value))) node.value = null;
  else if (isCollection(node)) node.items.forEach(nullEmptyValues);
  else if (isPair(node)) {
    if (!isScalar(node.key)) nullEmptyValues(node.key);
    nullEmptyValues(node.value);
  }
}

/** The document as plain data. A key with no value is left out, except that `digest:` still declares a job. */
function toData(document: Document, shape: Shape): unknown {
  nullEmptyValues(document.contents);
  const isSetting = (path: readonly string[], key: string): boolean => {
    const parent = shapeAt(shape, path);
    return keysAt(shape, path)?.includes(key) ?? !(parent?.is === 'named' && parent.byNameAlone);
  };
  const tidy = (node: unknown, path: readonly string[]): unknown => {
    if (!isRecord(node)) return node;
    const entries: [string, unknown][] = [];
    for (const key of Object.keys(node)) {
      const child = node[key];
      if (child !== null) entries.push([key, isRecord(child) ? tidy(child, [...path, key]) : child]);
      else if (!isSetting(path, key)) entries.push([key, {}]);
    }
    return Object.fromEntries(entries);
  };
  return tidy(document.toJS({ maxAliasCount: 1000 }) ?? {}, []);
}

// The single values of a document, each with the setting that it is for and its place in the text.

export type PlacedScalar = {
  path: KeyPath;
  form: Form;
  /** Null for a key between braces that has no colon. */
  node: Scalar | null;
  /** Where the value ends; for an empty one, where its key does. */
  end: number;
  /** What holds it: a mapping of lines, one between braces, or a list. */
  within: 'lines' | 'braces' | 'list';
};

export function scalarsIn(document: Document, root: Shape): PlacedScalar[] {
  const found: PlacedScalar[] = [];
  function gather(node: unknown, shape: Shape, path: KeyPath, within: PlacedScalar['within'], keyEnd = 0): void {
    const item = shape.is === 'list' ? shape.item : shape;
    if (isSeq(node)) for (const each of node.items) gather(each, shape, path, 'list');
    else if (isMap(node)) {
      for (const { key, value } of node.items) {
        if (!isScalar(key)) continue;
        const name = String(key.value);
        const child = childOf(shape, name);
        if (child) gather(value, child, [...path, name], node.flow ? 'braces' : 'lines', key.range?.[1]);
      }
    } else if (item.is === 'value' && (node === null || isScalar(node))) {
      const range = node?.range;
      found.push({ path, form: item.form, node, end: range && range[1] > range[0] ? range[1] : keyEnd, within });
    }
  }
  gather(document.contents, root, [], 'lines');
  return found;
}

export const isCommand = ({ type }: Form): boolean => type === 'command' || type === 'arguments';

export const restOfLine = (source: string, at: number): string => /^.*/.exec(source.slice(at))?.[0] ?? '';
