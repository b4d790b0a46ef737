// The single values of a document, each with the setting that it is for and its place in the text.
import { type Document, isMap, isScalar, isSeq, type Scalar } from 'yaml';
import { type Form, type Shape, shapeAt } from './shape.ts';
import type { KeyPath } from './tree.ts';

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
  function under(node: unknown, path: KeyPath, within: PlacedScalar['within'], keyEnd = 0): PlacedScalar[] {
    const shape = shapeAt(root, path);
    if (!shape) return [];
    if (isSeq(node)) return node.items.flatMap((item) => under(item, path, 'list'));
    if (isMap(node)) {
      return node.items.flatMap(({ key, value }) =>
        isScalar(key) ? under(value, [...path, String(key.value)], node.flow ? 'braces' : 'lines', key.range?.[1]) : [],
      );
    }
    const item = shape.is === 'list' ? shape.item : shape;
    if (item.is !== 'value' || (node !== null && !isScalar(node))) return [];
    const [start = 0, end = 0] = node?.range ?? [];
    return [{ path, form: item.form, node, end: end > start ? end : keyEnd, within }];
  }
  return under(document.contents, [], 'lines');
}

export const isCommand = ({ type }: Form): boolean => type === 'command' || type === 'arguments';

export const restOfLine = (source: string, at: number): string => /^.*/.exec(source.slice(at))?.[0] ?? '';
