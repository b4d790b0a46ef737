// The kinds of value that settings take.
import type { Hours } from '../base/clock.ts';
import type { PolicyConfig } from './schema.ts';
import type { Form, Scalar, Shape } from './shape.ts';

const value = <T = string>(form: Form): Scalar<T> => ({ is: 'value', form });

export const whole = (minimum: number, maximum?: number) => value<number>({ type: 'integer', minimum, maximum });
export const positive = value<number>({ type: 'number', exclusiveMinimum: 0 });
export const nonNegative = value<number>({ type: 'number', minimum: 0 });
export const percent = whole(0, 100);
export const dollars = value<number>({ type: 'dollars' });
export const fraction: Scalar<number> = {
  ...value({ type: 'fraction' }),
  flaws: (given) => (given > 1 ? [{ path: [], expected: 'a number from 0 to 1', given }] : []),
};
export const flag = value<boolean>({ type: 'boolean' });

export const text = value({ type: 'text' });
/** It may be empty, and keeps its spaces. */
export const anyText = value({ type: 'anyText' });
export const pattern = value({ type: 'pattern' });
export const name = value({ type: 'name' });
export const variableName = value({ type: 'variable' });
/** A URL that is itself a secret is written as $NAME, or has ${NAME} in it, and comes from the env file. */
export const url = value({ type: 'url' });
export const issue = value({ type: 'issue' });
export const date = value({ type: 'date' });
export const timezone = value({ type: 'timezone' });
export const schedule = value({ type: 'schedule' });
export const hours = value<Hours>({ type: 'hours' });

export const command = value<string | string[]>({ type: 'command' });
/** Never a string, which only a shell could split. */
export const argumentList = value<[string, ...string[]]>({ type: 'arguments' });

export const oneOf = <const T extends string>(...words: T[]) => value<T>({ type: 'word', words });
export const listOf = <T>(item: Shape<T>): Shape<T[]> => ({ is: 'list', item });
export const mapOf = <T>(item: Shape<T>): Shape<Record<string, T>> => ({ is: 'named', item });

export const texts = listOf(text);
/** Names of values in the env file. */
export const secrets = listOf(variableName);
export const billing = oneOf('api', 'subscription', 'none');
export const mode = oneOf('auto', 'draft', 'block');
export const actionKinds = listOf(value<keyof PolicyConfig>({ type: 'word', words: [], keysOf: 'policy' }));
