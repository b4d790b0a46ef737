// An operation is defined once, with one schema, and offered by each edge: an MCP tool, a command.
import * as z from 'zod/mini';
import { usageError } from '../base/errors.ts';
import { didYouMean } from '../base/suggest.ts';
import { oneLine } from '../base/text.ts';
import type { Store } from '../core/workspace/store.ts';

/** `via` names the edge, and `name` whoever it takes to be calling. */
export type Caller = { via: string; name: string; signal?: AbortSignal };

export type InputSchema = {
  type: 'object';
  properties: Record<string, { type?: string; description?: string; enum?: string[] }>;
  required?: string[];
};

export type Operation<Result extends object = object> = {
  name: string;
  description: string;
  /** One that does not write is given a dry-run store. */
  writes: boolean;
  inputSchema(): InputSchema;
  /** `spell` gives a field's name as the caller writes it, for messages. */
  call(store: Store, input: unknown, caller: Caller, spell?: (field: string) => string): Promise<Result>;
};

type Definition<Shape extends z.core.$ZodShape, Result> = Pick<Operation, 'name' | 'description' | 'writes'> & {
  input: Shape;
  run(store: Store, input: z.output<z.ZodMiniObject<Shape, z.core.$strict>>, caller: Caller): Result | Promise<Result>;
};

export function operation<Shape extends z.core.$ZodShape, Result extends object>({
  input: shape,
  run,
  ...about
}: Definition<Shape, Result>): Operation<Result> {
  const schema = z.strictObject(shape);
  return {
    ...about,
    inputSchema() {
      // Some clients turn away a schema that names its dialect.
      const { $schema: _dialect, ...rest } = z.toJSONSchema(schema);
      return rest as InputSchema;
    },
    async call(store, input, caller, spell = (field) => field) {
      const parsed = schema.safeParse(input ?? {}, { reportInput: true });
      if (parsed.success) return run(store, parsed.data, caller);
      const mistakes = parsed.error.issues.map((issue) => describe(issue, Object.keys(shape), spell));
      throw usageError(store.redact([...new Set(mistakes)].slice(0, 5).join(' ')));
    },
  };
}

function describe(issue: z.core.$ZodIssue, fields: string[], spell: (field: string) => string): string {
  if (issue.code === 'unrecognized_keys') {
    const [key = ''] = issue.keys;
    const others = fields.length > 0 ? ` The fields are ${fields.join(', ')}.` : ' It takes none.';
    return `"${oneLine(key, 40)}" is not a field.${didYouMean(key.slice(0, 40), fields) || others}`;
  }
  const [field] = issue.path;
  if (field === undefined) return 'The input must be an object.';
  const name = spell(String(field));
  return issue.input === undefined
    ? `${name} is missing. It must be ${issue.message}.`
    : `${name} must be ${issue.message}.`;
}

export function authorship({ env, redact }: Store, { via, name }: Caller, given?: string): Authorship {
  const label = oneLine(redact(given ?? env.LOOPKEEPER_JOB ?? name), 100);
  return { author: label, via, run: env.LOOPKEEPER_RUN_ID || undefined };
}

/** `author` is a label and never a credential. `via` and `run` are what we saw for ourselves. */
export type Authorship = { author: string; via: string; run?: string };
