// A config as plain nested data, reached by paths of keys.
import { isRecord } from '../base/text.ts';

export type KeyPath = readonly string[];

/** A plain scalar that stands for no value. */
export const NO_VALUE = /^(|~|null)$/i;

export const entriesOf = (value: unknown): [string, unknown][] =>
  isRecord(value) ? Object.entries(value).filter(([, child]) => child !== undefined) : [];

export function valueAt(data: unknown, path: KeyPath): unknown {
  return path.reduce((node, key) => (isRecord(node) && Object.hasOwn(node, key) ? node[key] : undefined), data);
}

export function withValue(data: unknown, [key, ...rest]: KeyPath, value: unknown): unknown {
  if (key === undefined) return value;
  return { ...(isRecord(data) ? data : {}), [key]: withValue(valueAt(data, [key]), rest, value) };
}

/** The path of every value that is not itself a mapping. */
export function leavesOf(data: unknown): KeyPath[] {
  if (!isRecord(data)) return [[]];
  return entriesOf(data).flatMap(([key, child]) => leavesOf(child).map((rest) => [key, ...rest]));
}

export const isWithin = (path: readonly PropertyKey[], outer: readonly PropertyKey[]): boolean =>
  outer.every((key, i) => key === path[i]);
