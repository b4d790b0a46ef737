// The whole config's schema: the core's keys, and those of each kind of action and each feature.
import { type Features, loadAll } from '../config/features.ts';
import { CORE_CONFIG, type ConfigPart, type ConfigSchema } from '../config/schema.ts';
import { type Keys, type Shape, section } from '../config/shape.ts';
import { loadKinds } from '../core/actions/kinds/kinds.ts';

function joinKeys(first: Keys, second: Keys): Keys {
  const joined = Object.entries(second).map(([key, shape]) => [key, first[key] ? join(key, first[key], shape) : shape]);
  return { ...first, ...Object.fromEntries(joined) };
}

function join(key: string, first: Shape, second: Shape): Shape {
  const flaws = (value: unknown) => [first, second].flatMap((shape) => shape.flaws?.(value) ?? []);
  if (first.is === 'section' && second.is === 'section')
    return { ...first, flaws, keys: joinKeys(first.keys, second.keys) };
  if (first.is === 'named' && second.is === 'named')
    return { ...first, flaws, item: join(key, first.item, second.item) };
  throw new Error(`The config key ${key} is declared twice.`);
}

/** Gives their words to the values that take the keys of a section. */
function withWords(shape: Shape, top: Keys): Shape {
  if (shape.is === 'section') {
    const keys = Object.entries(shape.keys).map(([key, child]) => [key, withWords(child, top)]);
    return { ...shape, keys: Object.fromEntries(keys) };
  }
  if (shape.is !== 'value') return { ...shape, item: withWords(shape.item, top) };
  const source = shape.form.type === 'word' ? top[shape.form.keysOf ?? ''] : undefined;
  return source?.is === 'section' ? { ...shape, form: { type: 'word', words: Object.keys(source.keys) } } : shape;
}

export async function configSchema(features: Features): Promise<ConfigSchema> {
  const { manifests, loops, jobs } = features;
  const policies = Object.entries(await loadKinds({ features })).map(([name, { policy }]) => [name, policy]);
  const ofKinds: ConfigPart = { keys: { policy: section('', Object.fromEntries(policies)) } };
  const parts = [CORE_CONFIG, ofKinds, ...(await loadAll(manifests.flatMap(({ config }) => config ?? [])))];
  const top = parts.map(({ keys }) => keys).reduce(joinKeys);
  return {
    is: 'section',
    keys: Object.fromEntries(Object.entries(top).map(([key, shape]) => [key, withWords(shape, top)])),
    conflicts(config, home) {
      const otherJobs = [...Object.keys(loops), ...jobs.flatMap(({ names }) => names?.(home) ?? [])];
      return parts.flatMap(({ conflicts }) => conflicts?.(config, otherJobs) ?? []);
    },
  };
}
