// `loopkeeper serve`: the API and the pages behind one set of guards, on loopback.
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { Hono, type MiddlewareHandler } from 'hono';
import { steadyMs } from '../../base/clock.ts';
import { codeOf, fault, isBug, messageOf, usageError } from '../../base/errors.ts';
import { type Context, findHome, openWorkspace, type WorkspaceOptions } from '../../config/workspace.ts';
import { requireOperator } from '../../core/actions/require-operator.ts';
import { despiteDamage } from '../../core/workspace/salvage.ts';
import { openStore } from '../../core/workspace/store.ts';
import { API, answerFailure, failureOf, HttpProblem } from '../../kit/api/failure.ts';
import type { ServerEnv } from '../../kit/api/route.ts';
import { apiApp } from './app.ts';
import { type Door, ownOriginOnly, safeHeaders, smallBodiesOnly, tokenOnly } from './guards.ts';
import { mountPages } from './pages.ts';
import { newSecret } from './tokens.ts';
import { visits } from './visit.ts';

const LOOPBACK = '127.0.0.1';
const WARNINGS_REMEMBERED = 100;

export type Serving = Door & { url: string; link: string; close(): Promise<void> };

/** Every request opens the workspace, and would repeat whatever is wrong with it. */
function sayingOnce(warn: Context['warn']): Context['warn'] {
  let said: string[] = [];
  return (message) => {
    if (said.includes(message)) return;
    said = [message, ...said].slice(0, WARNINGS_REMEMBERED);
    warn(message);
  };
}

async function appFor(context: Context, door: Door, visiting: MiddlewareHandler<ServerEnv>): Promise<Hono<ServerEnv>> {
  const onError: Parameters<Hono<ServerEnv>['onError']>[0] = (thrown, c) => {
    const failure = failureOf(thrown);
    if (failure.status >= 500) context.warn(isBug(thrown) ? `loopkeeper has a bug: ${thrown.stack}` : failure.error);
    return answerFailure(c, failure);
  };
  // An app of their own, so that how they show an error does not change how the API or a guard answers.
  const pages = new Hono<ServerEnv>();
  await mountPages(pages, context.features);
  return new Hono<ServerEnv>()
    .use(safeHeaders, ownOriginOnly(door), tokenOnly(door), smallBodiesOnly, visiting)
    .route(API, await apiApp(context.features))
    .route('/', pages)
    .notFound((c) =>
      answerFailure(c, failureOf(new HttpProblem(404, `There is nothing here. The API is under ${API}.`))),
    )
    .onError(onError);
}

async function listen(server: http.Server, port: number): Promise<number> {
  try {
    await once(server.listen(port, LOOPBACK), 'listening');
    return (server.address() as AddressInfo).port;
  } catch (error) {
    const cause = codeOf(error) === 'EADDRINUSE' ? 'is in use, perhaps by another "loopkeeper serve"' : undefined;
    throw fault(
      `Port ${port} ${cause ?? `cannot be used (${messageOf(error)})`}. Choose another with --port; 0 takes any that is free.`,
    );
  }
}

/** Resolves once it is listening. `stopwatch` measures how long a request has waited. */
export async function startServer(
  given: Context,
  asked: WorkspaceOptions & { port: number },
  stopwatch = steadyMs,
): Promise<Serving> {
  const context = { ...given, warn: sayingOnce(given.warn) };
  // Found once, so that a loopkeeper.yaml that appears in this folder cannot move the server to another workspace.
  const home = findHome(context, asked.home);
  if (!fs.existsSync(home)) throw usageError(`There is no workspace at ${home}. "loopkeeper init" makes one.`);
  // A view of another time must not leave lines with that time in a ledger.
  const options = { home, at: asked.at, dryRun: asked.dryRun || asked.at !== undefined };
  const store = await openStore(await openWorkspace(context, options));
  try {
    // Whoever starts it gets the token, and with that all that the operator may do.
    const { damage } = await despiteDamage(store, (from) => requireOperator(from));
    if (damage) context.warn(damage.message);
  } finally {
    store.close();
  }

  const server = http.createServer();
  const door = { home, port: await listen(server, asked.port), token: newSecret() };
  const app = appFor(context, door, visits(context, options, stopwatch));
  const fetch: Parameters<typeof getRequestListener>[0] = async (...request) => (await app).fetch(...request);
  server.on('request', getRequestListener(fetch, { overrideGlobalObjects: false }));
  await app;
  const url = `http://${LOOPBACK}:${door.port}`;
  async function close(): Promise<void> {
    const closed = once(server.close(), 'close');
    server.closeAllConnections();
    await closed;
  }
  return { ...door, url, link: `${url}/?token=${door.token}`, close };
}
