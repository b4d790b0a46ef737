// A key and a value as they are typed on a command line.
import { Problem, usageError } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import { notASetting } from '../parse.ts';
import { readYaml } from '../read-yaml.ts';
import { isCommand } from '../scalars.ts';
import { type Shape, shapeAt } from '../shape.ts';
import { type KeyPath, valueAt } from '../tree.ts';

const MOST_WORDS = 50;

/** Every way to read the words as a path: where the operator chooses a name, it may hold dots. Short names first. */
function readings(root: Shape, words: readonly string[], path: KeyPath = []): KeyPath[] {
  if (words.length === 0) return [path];
  const most = shapeAt(root, path)?.is === 'named' ? words.length : 1;
  return words
    .slice(0, most)
    .flatMap((_, i) => readings(root, words.slice(i + 1), [...path, words.slice(0, i + 1).join('.')]));
}

/** What is to be removed need not be a setting, or no typo could be. Only a mapping can go to a new dotted name. */
type Use = 'value' | 'mapping' | 'removal';

/** The path that a dotted key means in `data`. A name that is there wins over a new one. */
export function readKey(root: Shape, key: string, data: unknown, use: Use = 'value'): KeyPath {
  if (key.split('.').length > MOST_WORDS || !/^[^.]+(\.[^.]+)*$/.test(key)) {
    throw usageError(`"${oneLine(key, 100)}" is not a key. Write one like jobs.digest.timeoutSeconds.`);
  }
  const all = readings(root, key.split('.'));
  const depth = (path: KeyPath, has: (part: KeyPath) => unknown): number =>
    path.filter((_, i) => has(path.slice(0, i + 1)) !== undefined).length;
  const present = (path: KeyPath): string =>
    path
      .slice(
        0,
        depth(path, (part) => valueAt(data, part)),
      )
      .join('.');
  const isThere = (path: KeyPath): boolean => valueAt(data, path) !== undefined;
  const likeliest = all.toSorted((a, b) => present(b).length - present(a).length);

  // `jobs.digest.timeoutSecond` is a misspelt setting, not a new job with a dot in its name.
  const swallowsSetting = (path: KeyPath): boolean =>
    use !== 'mapping' && shapeAt(root, path)?.is === 'section' && all.some((other) => other.length > path.length);
  const found = likeliest.find((path) =>
    isThere(path) ? use === 'removal' || shapeAt(root, path) : shapeAt(root, path) && !swallowsSetting(path),
  );
  if (found) return found;
  const [nearest = []] = likeliest;
  const known = depth(nearest, (part) => shapeAt(root, part));
  throw usageError(oneLine(notASetting(root, nearest.slice(0, known), nearest[known] ?? ''), 1000));
}

/** Text is taken as it is, so a command needs no YAML quoting. Only where a key takes one is `[…]` or `{…}` read. */
export function readValue(root: Shape, text: string, path: KeyPath): unknown {
  const shape = shapeAt(root, path);
  const takesList = shape?.is === 'list' || (shape?.is === 'value' && isCommand(shape.form));
  // `[ -f x ]` and `[[ … ]]` are the shell's.
  const isList = takesList && /^\[(?!\[|\s+[-!]).*\]$/s.test(text.trim());
  if (!isList && shape?.is !== 'section' && shape?.is !== 'named') return text;
  try {
    return text.trim() === '' ? text : readYaml(text, 'VALUE', root).data;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    // A regular expression such as `[Ee]rror [0-9]` only looks like a list.
    if (isList && !text.includes(',')) return text;
    throw usageError(`The value for ${path.join('.')} is not YAML: ${error.message.replace(/^VALUE:\d+: /, '')}`);
  }
}
