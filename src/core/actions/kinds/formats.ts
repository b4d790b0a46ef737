// The formats of file that an edit can be checked against.
import { createRequire } from 'node:module';
import type * as Yaml from 'yaml';
import { tryJson } from '../../../base/text.ts';
import { excessIn } from '../../../base/yaml-limits.ts';

/** Only yes or no: a parser's message quotes the file, which may hold what the diff was careful to leave out. */
type Format = { name: string; isValid(text: string): boolean };

const yaml = (): typeof Yaml => createRequire(import.meta.url)('yaml');

export function formatOf(file: string): Format | undefined {
  if (/\.json$/i.test(file)) return { name: 'JSON', isValid: (text) => tryJson(text) !== undefined };
  if (!/\.ya?ml$/i.test(file)) return undefined;
  return {
    name: 'YAML',
    isValid: (text) =>
      !excessIn(text, yaml()) &&
      yaml()
        .parseAllDocuments(text, { prettyErrors: false })
        .every(({ errors }) => errors.length === 0),
  };
}
