// A route is declared once. Its handler, the checking of its input and its part of the OpenAPI document follow from that.
import type * as z from 'zod/mini';
import { type Operation, operation } from '../operation.ts';
import type { Visit } from './env.ts';

type Method = 'GET' | 'POST' | 'PUT' | 'DELETE';
type Shape = z.core.$ZodShape;
type ParamsOf<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | ParamsOf<Rest> : never;

export type Input<Fields extends Shape> = z.output<z.ZodMiniObject<Fields, z.core.$strict>>;

export type Call<Params extends string, Fields> = Visit & {
  params: Record<Params, string>;
  input: Fields;
  /** The body, for a route that takes it as it is. */
  body: Buffer;
};

type About = {
  summary: string;
  /** The keys of its answer that a client can count on. */
  gives: Shape;
  /** It asks the gate for a run, and its status says how that went. */
  launches?: true;
  /** Its body is not read as JSON, so its fields are in the query. */
  rawBody?: true;
};

export type Route = About & {
  method: Method;
  path: string;
  fieldsIn: 'query' | 'body';
  /** Checks the fields, with the same messages as the commands and the MCP tools. */
  fields: Operation;
  answer(call: Call<string, object>): object | Promise<object>;
};

export function route<Address extends `${Method} /${string}`, Fields extends Shape = Record<never, never>>(
  address: Address,
  definition: About & {
    input?: Fields;
    answer(call: Call<ParamsOf<Address>, Input<Fields>>): object | Promise<object>;
  },
): Route {
  const [method, path] = address.split(' ') as [Method, string];
  const { input = {}, ...rest } = definition;
  return {
    ...rest,
    method,
    path,
    fieldsIn: method === 'GET' || method === 'DELETE' || rest.rawBody ? 'query' : 'body',
    fields: operation({
      name: address,
      description: rest.summary,
      writes: method !== 'GET',
      input,
      run: (_store, given) => given,
    }),
  };
}

/** The same route under another path. */
export const alias = (original: Route, path: string): Route => ({ ...original, path });

export const PARAMETER = /\{(\w+)\}/g;
