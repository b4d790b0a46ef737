// The config's JSON Schema, for editors. It takes the loose spellings that the parser takes, so that a working file
// shows no errors; what only the parser can judge, such as a schedule or a time zone, passes as text.
import { describeKey } from './descriptions.ts';
import { CONFIG_SHAPE, type Shape } from './shape.ts';
import type { KeyPath } from './tree.ts';
import type { Form } from './values.ts';

type Json = Record<string, unknown>;

/** An editor reads `0755` as a number and `true` as a boolean, where the parser keeps the text. */
const TEXT = ['string', 'number', 'boolean'];
const DIGITS = String.raw`\s*(\d+\.?\d*|\.\d+)\s*$`;

function formSchema(form: Form): Json {
  switch (form.type) {
    case 'number':
    case 'integer':
      return { ...form, type: [form.type, 'string', 'null'], pattern: `^${DIGITS}` };
    case 'dollars':
      return { type: ['number', 'string', 'null'], minimum: 0, pattern: String.raw`^\s*\$?${DIGITS}` };
    case 'boolean':
      return { type: ['boolean', 'string', 'null'], pattern: '^(true|false|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$' };
    case 'word':
      return { enum: [...form.words, null] };
    case 'command':
      return { type: [...TEXT, 'array', 'null'], items: { type: TEXT }, minItems: 1 };
    case 'text':
      return { type: [...TEXT, 'null'] };
  }
}

function structure(shape: Shape, path: KeyPath): Json {
  const type = ['object', 'null'];
  switch (shape.is) {
    case 'value':
      return formSchema(shape.form);
    case 'list': {
      const item = structure(shape.item, path);
      return { anyOf: [{ type: 'array', items: item }, item] };
    }
    case 'named':
      return { type, additionalProperties: described(shape.item, [...path, 'NAME']) };
    case 'settings': {
      const properties = [...shape.keys].map(([key, child]) => [key, described(child, [...path, key])]);
      const required = shape.required.length > 0 ? shape.required : undefined;
      return { type, properties: Object.fromEntries(properties), required, additionalProperties: false };
    }
  }
}

function described(shape: Shape, path: KeyPath): Json {
  const { about, default: value, otherwise } = describeKey(path) ?? {};
  const fallback = value ?? otherwise;
  const ending = fallback === undefined ? '' : fallback === 'required' ? ' Required.' : ` Default: ${fallback}.`;
  return { description: about && about + ending, default: value, ...structure(shape, path) };
}

export const configJsonSchema = (): Json => ({
  $schema: 'http://json-schema.org/draft-07/schema#',
  title: 'loopkeeper.yaml',
  ...structure(CONFIG_SHAPE, []),
});
