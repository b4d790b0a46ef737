// The zod schema as a plain tree, for whatever has to know the keys: messages, `config get` and the JSON Schema.
import type * as z from 'zod/mini';
import { didYouMean } from '../base/suggest.ts';
import { configSchema } from './schema.ts';
import { FORMS, type Form } from './values.ts';

export type Shape =
  | { is: 'settings'; keys: Map<string, Shape>; required: string[] }
  /** A mapping whose keys the operator chooses. */
  | { is: 'named'; item: Shape }
  | { is: 'list'; item: Shape }
  | { is: 'value'; form: Form };

type Definition = Partial<Record<'innerType' | 'valueType' | 'element' | 'out', z.ZodMiniType>> & {
  shape?: Record<string, z.ZodMiniType>;
};

export function shapeOf(schema: z.ZodMiniType): Shape {
  const form = FORMS.get(schema);
  if (form) return { is: 'value', form };
  const { innerType, out, valueType, element, shape = {} } = schema.def as Definition;
  const wrapped = innerType ?? out;
  if (wrapped) return shapeOf(wrapped);
  if (valueType) return { is: 'named', item: shapeOf(valueType) };
  if (element) return { is: 'list', item: shapeOf(element) };
  const entries = Object.entries(shape);
  return {
    is: 'settings',
    keys: new Map(entries.map(([key, child]) => [key, shapeOf(child)])),
    required: entries.filter(([, child]) => child.def.type !== 'optional').map(([key]) => key),
  };
}

export const CONFIG_SHAPE = shapeOf(configSchema);

export function shapeAt(path: readonly PropertyKey[], root = CONFIG_SHAPE): Shape | undefined {
  return path.reduce<Shape | undefined>((parent, key) => {
    if (parent?.is === 'settings') return parent.keys.get(String(key));
    return parent?.is === 'named' ? parent.item : undefined;
  }, root);
}

/** The keys that the mapping at `path` takes, or undefined where the operator chooses them. */
export function keysAt(path: readonly PropertyKey[], root = CONFIG_SHAPE): string[] | undefined {
  const shape = shapeAt(path, root);
  return shape?.is === 'settings' ? [...shape.keys.keys()] : undefined;
}

export function notASetting(parent: readonly PropertyKey[], key: string, root = CONFIG_SHAPE): string {
  const valid = keysAt(parent, root);
  const hint = valid
    ? didYouMean(key, valid) || ` The settings here are ${valid.join(', ')}.`
    : ` ${parent.join('.')} has no keys under it.`;
  return `${[...parent, key].join('.')} is not a setting.${hint}`;
}
