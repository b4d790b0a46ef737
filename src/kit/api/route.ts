// A route is declared once. Its handler, the checking of its input and its part of the OpenAPI document follow from that.
import type * as z from 'zod/mini';
import type { Store } from '../../core/workspace/store.ts';
import { type Operation, operation } from '../operation.ts';
import type { Tabs } from '../pages/layout.ts';

/** A request's ways into the workspace. Each call reads the config again, and gives a store that has caught up. */
export type Visit = {
  /** A dry run's store, in which dead runs show as dead. */
  read(): Promise<Store>;
  /** A real one, once no other process holds the write lock. */
  write(): Promise<Store>;
  /** For what must work whatever state the config, the lock and the ledgers are in. Nothing has been caught up. */
  regardless(): Promise<Store>;
};

/** What a token allows: everything, only to look, or only to send events, and then perhaps to one loop. */
export type Grant = { scope: 'all' | 'read' } | { scope: 'events'; loop?: string };

/** The stores are closed when the handler returns. One that is asked for after that is the caller's to close. */
export type ServerEnv = { Variables: Visit & { body: Buffer; tabs: Tabs } };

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
  answer(call: Call<string, object>): Answer;
};

type Answer = object | Promise<object>;

/** A route `reads` a dry run's store, `writes` to a real one, or opens what it needs in `answer`. */
type Handler<Given> =
  | { reads(store: Store, call: Given): Answer }
  | { writes(store: Store, call: Given): Answer }
  | { answer(call: Given): Answer };

export function route<Address extends `${Method} /${string}`, Fields extends Shape = Record<never, never>>(
  address: Address,
  definition: About & { input?: Fields } & Handler<Call<ParamsOf<Address>, Input<Fields>>>,
): Route {
  const [method, path] = address.split(' ') as [Method, string];
  const { input = {}, ...rest } = definition;
  async function answer(call: Call<ParamsOf<Address>, Input<Fields>>): Promise<object> {
    if ('reads' in rest) return rest.reads(await call.read(), call);
    return 'writes' in rest ? rest.writes(await call.write(), call) : rest.answer(call);
  }
  return {
    ...rest,
    answer,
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
