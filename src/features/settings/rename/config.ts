// A job's new name in the config: its own key, and each setting that names it.
import { isMap, isScalar } from 'yaml';
import { type ConfigChange, editConfigText } from '../../../config/edit/edit.ts';
import { inlineYaml, splice } from '../../../config/edit/splice.ts';
import { readYaml } from '../../../config/read-yaml.ts';
import { entriesOf, type KeyPath, type Shape, valueAt } from '../../../config/shape.ts';

export type Names = { from: string; to: string };

/** Only the key's own word is replaced, so that its place, its comments and its anchors stay. */
function renameKey(text: string, file: string, shape: Shape, parent: KeyPath, { from, to }: Names): string {
  const { document, data } = readYaml(text, file, shape);
  const [value, taken] = [from, to].map((key) => valueAt(data, [...parent, key]));
  const map = document.getIn(parent, true);
  const key = isMap(map) && map.items.map((pair) => pair.key).find((each) => isScalar(each) && each.value === from);
  if (taken === undefined && isScalar(key) && key.range)
    return splice(text, key.range[0], key.range[1], inlineYaml(to, true));
  if (value === undefined) return text;
  // It comes from an anchor elsewhere, or the new name is there already.
  const changes = [
    { path: [...parent, to], value: taken ?? value },
    { path: [...parent, from], value: undefined },
  ];
  return editConfigText(text, changes, file, shape);
}

/** A list of one may be written without its brackets. */
const listIn = (value: unknown): unknown[] => (value === undefined || value === null ? [] : [value].flat());

function references(data: unknown, { from, to }: Names): ConfigChange[] {
  const under = (path: KeyPath, key: string): KeyPath[] =>
    entriesOf(valueAt(data, path)).map(([name]) => [...path, name, key]);
  const change = (path: KeyPath, names = [to]): ConfigChange[] => {
    const old = valueAt(data, path);
    const list = [...new Set(listIn(old).flatMap((name) => (name === from ? names : name)))];
    return listIn(old).includes(from) ? [{ path, value: old === from && names.length === 1 ? to : list }] : [];
  };
  const plain = [...under(['jobs'], 'after'), ...under(['spawn', 'kinds'], 'loop'), ['trustedTasks']];
  const inDomains = under(['trust', 'domains'], 'targets').flatMap((path) => {
    const kinds = listIn(valueAt(data, [...path.slice(0, -1), 'kinds']));
    if (kinds.length > 0 && !kinds.includes('cron_edit')) return [];
    // To another kind of action, the old word may name a note.
    return change(path, kinds.length === 1 ? [to] : [from, to]);
  });
  return [...plain.flatMap((path) => change(path)), ...inDomains];
}

export function renameInConfig(source: string, file: string, shape: Shape, names: Names): string {
  const keyed = [['jobs'], ['policy', 'cron_edit', 'targets']];
  const text = keyed.reduce((rest, parent) => renameKey(rest, file, shape, parent, names), source);
  return editConfigText(text, references(readYaml(text, file, shape).data, names), file, shape);
}

export const jobsIn = (source: string, file: string, shape: Shape): string[] =>
  Object.keys(valueAt(readYaml(source, file, shape).data, ['jobs']) ?? {});
