// Adds, replaces and removes one pair of a mapping in the text itself. Printing the parsed document instead would
// respace comments, refold long lines and reindent the whole file.
import { isCollection, isMap, isPair, isScalar, type Pair, type ParsedNode, type YAMLMap } from 'yaml';
import { isRecord } from '../../base/text.ts';
import { entriesOf, NO_VALUE } from '../shape.ts';

type Mapping = YAMLMap.Parsed;
type YamlPair = Pair<ParsedNode, ParsedNode | null>;

export const splice = (text: string, start: number, end: number, put: string): string =>
  text.slice(0, start) + put + text.slice(end);

const lineStart = (text: string, at: number): number => text.slice(0, at).lastIndexOf('\n') + 1;
const lineEnd = (text: string, at: number): number => `${text}\n`.indexOf('\n', at);
const indentAt = (text: string, at: number): number => text.slice(lineStart(text, at)).search(/[^ ]|$/);
const matchAt = (text: string, at: number, pattern: RegExp): string => pattern.exec(text.slice(at))?.[0] ?? '';

/** How far this file indents. */
const stepOf = (text: string): number => /^[^\s#].*:[ \t]*\n( +)[^\s#-]/m.exec(text)?.[1]?.length ?? 2;

const isEmpty = (node: ParsedNode): boolean => node.range[0] === node.range[1];
const isBlockText = (node: ParsedNode): boolean => isScalar(node) && /^BLOCK/.test(node.type ?? '');

/** Just past a key's colon, and past its value's anchor, which other lines may name. */
const afterKey = (text: string, { key }: YamlPair): number =>
  key.range[1] + matchAt(text, key.range[1], /^[ \t]*:(\s+&[^\s,[\]{}]+)?/).length;

/** Where the last value under `node` ends. A block's own range runs on over the comments after it. */
function endOf(text: string, node: ParsedNode | YamlPair): number {
  if (isPair(node)) return node.value && !isEmpty(node.value) ? endOf(text, node.value) : afterKey(text, node);
  const last = isCollection(node) && !node.flow ? node.items.at(-1) : undefined;
  if (last) return endOf(text, last);
  return node.range[1] - (isBlockText(node) && text[node.range[1] - 1] === '\n' ? 1 : 0);
}

/** The end of the line at `at`, or of the comments after it that are indented further than `indent`. */
function pastComments(text: string, at: number, indent: number): number {
  const end = lineEnd(text, at);
  return end + matchAt(text, end, new RegExp(`^(\\s*\\n {${indent + 1},}#[^\\n]*)*`)).length;
}

/** Gives a file that has no mapping yet its first pairs. */
export function startMapping(text: string, root: ParsedNode | null, mapping: unknown): string {
  const rest = root ? splice(text, root.range[0], root.range[1], '') : text;
  const lead = rest === '' || rest.endsWith('\n') ? '' : '\n';
  return `${rest}${lead}${block(mapping, 0, 2).slice(1)}\n`;
}

export function addPair(text: string, map: Mapping, key: string, value: unknown): string {
  const last = map.items.at(-1);
  const end = last ? endOf(text, last) : map.range[0] + 1;
  if (map.flow || !last)
    return splice(text, end, end, last ? `, ${flowPair(key, value)}` : ` ${flowPair(key, value)} `);
  const indent = indentAt(text, last.key.range[0]);
  const at = pastComments(text, end, indent);
  return splice(text, at, at, block({ [key]: value }, indent, stepOf(text)));
}

export function replaceValue(text: string, map: Mapping, pair: YamlPair, value: unknown): string {
  const [start, end] = [afterKey(text, pair), endOf(text, pair)];
  const old = pair.value && !isEmpty(pair.value) ? pair.value : undefined;
  const needsLines = !map.flow && entriesOf(value).length > 0;
  const hasLines = old && (isBlockText(old) || (isCollection(old) && !old.flow));
  if (old && !hasLines && !needsLines) return splice(text, old.range[0], end, inlineYaml(value, map.flow));
  if (map.flow) return splice(text, start, end, `${start === pair.key.range[1] ? ':' : ''} ${inlineYaml(value, true)}`);

  const comment = hasLines
    ? matchAt(text, start, /^([ \t]+[|>][\d+-]*)?[ \t]+#[^\n]*/).replace(/^[ \t]+[|>][\d+-]*/, '')
    : text.slice(end, lineEnd(text, end));
  const head = splice(text, start, lineEnd(text, end), needsLines ? comment : ` ${inlineYaml(value)}${comment}`);
  if (!needsLines) return head;
  const [indent, step] = [indentAt(text, pair.key.range[0]), stepOf(text)];
  const at = pastComments(head, start, indent);
  return splice(head, at, at, block(value, indent + step, step));
}

/** The comments on the pair's own lines go with it. */
export function removePair(text: string, map: Mapping, pair: YamlPair): string {
  const [start, end] = [pair.key.range[0], endOf(text, pair)];
  const comma = map.flow ? matchAt(text, end, /^\s*,[ \t]*/) : '';
  const [first, last] = [lineStart(text, start), lineEnd(text, end + comma.length)];
  const isAlone = /^\s*(#.*)?$/.test(text.slice(first, start) + text.slice(end + comma.length, last));
  if (!map.flow || isAlone) return splice(text, first, last + 1, '');
  if (map.items.length === 1 && !text.slice(map.range[0], map.range[1]).includes('\n')) {
    return splice(text, map.range[0], map.range[1], '{}');
  }
  const before = comma ? '' : matchAt(text.slice(first, start), 0, /,[ \t]*$/);
  return splice(text, start - before.length, end + comma.length, '');
}

export const isMapping = (node: ParsedNode | null): node is Mapping => isMap(node);

// Values as YAML text that parse.ts reads back unchanged.

const UNPRINTABLE = /[\p{C}\u2028\u2029]/u;

/** Every scalar is read as text, so `300` and `0755` need no quotes. A schedule gets them, as people expect. */
function scalar(text: string, inFlow: boolean): string {
  if (UNPRINTABLE.test(text)) return JSON.stringify(text);
  const startsPlainly = /^([\p{L}\p{N}_$/~]|--?\w|\.\.?[\w/])/u.test(text);
  const isSyntax = /:(\s|$)|\s#|\s$|\*/.test(text) || (inFlow && /[,[\]{}]/.test(text));
  if (startsPlainly && !isSyntax && !NO_VALUE.test(text)) return text;
  return /["\\]/.test(text) ? `'${text.replaceAll("'", "''")}'` : `"${text}"`;
}

/** A value on one line. `inFlow` says that it stands between braces or brackets. */
export function inlineYaml(value: unknown, inFlow = false): string {
  if (Array.isArray(value)) return `[${value.map((item) => inlineYaml(item, true)).join(', ')}]`;
  if (!isRecord(value)) return value === null ? 'null' : scalar(String(value), inFlow);
  const pairs = entriesOf(value).map(([key, child]) => flowPair(key, child));
  return pairs.length === 0 ? '{}' : `{ ${pairs.join(', ')} }`;
}

const flowPair = (key: string, value: unknown): string => `${scalar(key, true)}: ${inlineYaml(value, true)}`;

/** A mapping as lines, each after a newline of its own. */
export function block(mapping: unknown, indent: number, step: number): string {
  return entriesOf(mapping)
    .map(([key, value]) => {
      const rest = block(value, indent + step, step) || ` ${inlineYaml(value)}`;
      return `\n${' '.repeat(indent)}${scalar(key, false)}:${rest}`;
    })
    .join('');
}
