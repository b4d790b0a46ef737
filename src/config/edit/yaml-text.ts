// Values as YAML text that parse.ts reads back unchanged.
import { isRecord } from '../../base/text.ts';
import { entriesOf, NO_VALUE } from '../tree.ts';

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

export const flowPair = (key: string, value: unknown): string => `${scalar(key, true)}: ${inlineYaml(value, true)}`;

/** A mapping as lines, each after a newline of its own. */
export function block(mapping: unknown, indent: number, step: number): string {
  return entriesOf(mapping)
    .map(([key, value]) => {
      const rest = block(value, indent + step, step) || ` ${inlineYaml(value)}`;
      return `\n${' '.repeat(indent)}${scalar(key, false)}:${rest}`;
    })
    .join('');
}
